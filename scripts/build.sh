#!/usr/bin/env bash
# Builds a static conform that names its version, for $GOOS and $GOARCH if they are set.
# $CONFORM_IMAGE names the image in which this version is published, if it is.
set -euo pipefail

usage="usage: build.sh VERSION FILE"
version=${1:?$usage} file=${2:?$usage}
if [[ ! $version =~ ^[0-9A-Za-z][0-9A-Za-z.+_-]*$ ]]; then
  echo "build.sh: a version holds only letters, digits and . + _ -" >&2
  exit 2
fi
[[ $file == /* ]] || file=$PWD/$file

cd "$(dirname "${BASH_SOURCE[0]}")/.."
internal=github.com/mcpconform/conform/internal
CGO_ENABLED=0 GOWORK=off go build -trimpath -buildvcs=false -o "$file" \
  -ldflags "-s -w -X $internal/engine.version=$version -X $internal/box/invocation.published=${CONFORM_IMAGE:-}" \
  ./cmd/conform
