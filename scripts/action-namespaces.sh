#!/usr/bin/env bash
# Lifts, or puts back, the AppArmor rule by which Ubuntu 24.04 denies the user namespaces that the sandbox is made of.
set -euo pipefail

setting=kernel.apparmor_restrict_unprivileged_userns
case ${1:-} in
lift)
  [[ $(sysctl -n "$setting" 2>/dev/null) == 1 ]] || exit 0
  if sudo -n sysctl -w "$setting=0"; then
    echo "lifted=true" >>"$GITHUB_OUTPUT"
  else
    # A run that needs no sandbox goes on, and one that does says what the choices are.
    echo "::warning title=conform::Could not set $setting=0 without a password, so the sandbox may not start."
  fi
  ;;
restore)
  sudo -n sysctl -w "$setting=1"
  ;;
*)
  echo "usage: action-namespaces.sh lift|restore" >&2
  exit 2
  ;;
esac
