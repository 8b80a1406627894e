#!/usr/bin/env bash
# Proves the binary of a release archive: it must acquit the reference and convict its naive twin.
set -euo pipefail

unpacked=$(mktemp -d)
trap 'rm -rf "$unpacked"' EXIT
tar -C "$unpacked" -xzf "${1:?usage: release-gate.sh ARCHIVE}"
cd "$unpacked"

./conform --version
./conform demo --fail-on warn
status=0
./conform demo --naive || status=$?
if ((status != 1)); then
  echo "release-gate.sh: the naive server must fail with exit code 1, and the code was $status" >&2
  exit 1
fi
