#!/usr/bin/env bash
# Builds a static conform that names its version, for $GOOS and $GOARCH if they are set.
set -euo pipefail

usage="usage: build.sh VERSION FILE"
version=${1:?$usage} file=${2:?$usage}
if [[ ! $version =~ ^[0-9A-Za-z][0-9A-Za-z.+_-]*$ ]]; then
  echo "build.sh: a version holds only letters, digits and . + _ -" >&2
  exit 2
fi
[[ $file == /* ]] || file=$PWD/$file

cd "$(dirname "${BASH_SOURCE[0]}")/.."
CGO_ENABLED=0 GOWORK=off go build -trimpath -buildvcs=false -o "$file" \
  -ldflags "-s -w -X github.com/mcpconform/conform/internal/engine.version=$version" ./cmd/conform
