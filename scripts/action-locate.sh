#!/usr/bin/env bash
# Says where the action keeps its build of conform, and under which key it is cached.
# The key is a digest of the sources, since hashFiles() sees nothing outside the workspace.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
sha256=(sha256sum)
command -v sha256sum >/dev/null || sha256=(shasum -a 256) # macOS
digest=$(
  find go.mod go.sum scripts/build.sh scripts/action-build.sh cmd internal mockupstream reference toxics \
    -type f ! -name '*_test.go' ! -path '*/testdata/*' -print0 |
    LC_ALL=C sort -z | xargs -0 "${sha256[@]}" | "${sha256[@]}" | cut -c 1-16
)
{
  echo "key=conform-$RUNNER_OS-$RUNNER_ARCH-$digest"
  echo "version=source-$digest"
  echo "binary=$RUNNER_TEMP/conform-$digest/conform"
  if command -v go >/dev/null; then echo "has-go=true"; else echo "has-go=false"; fi
} >>"$GITHUB_OUTPUT"
