#!/usr/bin/env bash
# Proves the npm packages and the wheel in DIR as a user meets them: outside the checkout, not as root, and with no Go.
# Each must convict stemsplit of a duplicate write. With an ENGINE, docker or podman, that has the image, so must the
# container command that conform prints; podman must be rootless.
set -euo pipefail

dist=$(cd "${1:?usage: release-gate-packages.sh DIR [ENGINE]}" && pwd) engine=${2:-}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/bin" "$work/project"
for program in sh env node npm npx; do
  ln -s "$(command -v "$program")" "$work/bin/"
done
ln -s /usr/bin/python3 "$work/bin/"
cp "$(command -v uv)" "$work/bin/" # root's copy may lie where no user can read it
cp "$dist"/mcpconform-[0-9]*.tgz "$dist/mcpconform-linux-$(node -p process.arch)"-*.tgz "$dist"/*.whl "$work"
cd "$work/project"
echo '{"private": true}' >package.json
npm install --silent --ignore-scripts stemsplit-mcp@0.2.0

drop_root=()
if ((EUID == 0)); then
  chown -R -h 65534:65534 "$work"
  drop_root=(setpriv --reuid 65534 --regid 65534 --clear-groups)
fi
as_user() { "${drop_root[@]}" env -i HOME="$work" PATH="$work/bin" "$@"; }

run=(run --tool separate_stems --scenario reset-after-commit --only mutation.once
  --env "STEMSPLIT_API_KEY=sk_live_dummyc0ffee5ec2e7" -- npx -y stemsplit-mcp@0.2.0)

convicts() {
  local name=$1 status=0
  shift
  "$@" >"$work/log" 2>&1 || status=$?
  if ((status != 1)) || ! grep -q '^FAIL  *mutation.once  *separate_stems' "$work/log"; then
    cat "$work/log"
    echo "$0: $name did not convict stemsplit; the exit code was $status" >&2
    exit 1
  fi
  echo "$name: convicted stemsplit"
}

as_user npm install --silent --offline --global --prefix "$work/npm" "$work"/*.tgz
convicts npm as_user "$work/npm/bin/conform" "${run[@]}"

as_user uv tool install --quiet --no-index --find-links "$work" --prerelease allow mcpconform
convicts wheel as_user "$work/.local/bin/conform" "${run[@]}"

if [[ -n $engine ]]; then
  ln -s "$(command -v "$engine")" "$work/bin/"
  # A user namespace that maps no user can make no other, so the sandbox cannot start in it. The ids read as nobody's.
  as_user "$(command -v unshare)" --user "$work/.local/bin/conform" "${run[@]}" 2>"$work/refusal" || true
  command=$(tail -n 1 "$work/refusal")
  echo "$command"
  [[ $command == "  $engine run "* ]] || exit 1
  chmod -R a+rX "$work"
  convicts image bash -c "$command"
fi
