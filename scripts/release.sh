#!/usr/bin/env bash
# Writes the archives, npm packages, wheels and the image's build context to DIR. $TARGETS narrows the platforms.
set -euo pipefail

usage="usage: [TARGETS='OS/ARCH ...'] release.sh VERSION DIR"
version=${1:?$usage} dir=${2:?$usage}
[[ $dir == /* ]] || dir=$PWD/$dir
if [[ ! $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-(alpha|beta|rc)\.[0-9]+)?$ ]]; then
  echo "release.sh: npm and PyPI need a version such as v1.2.3 or v1.2.3-rc.1" >&2
  exit 2
fi
cd "$(dirname "${BASH_SOURCE[0]}")/.."
binaries=$(mktemp -d)
trap 'rm -rf "$binaries"' EXIT

# Nothing reaches DIR unless every platform was built.
for target in ${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
  GOOS=${target%/*} GOARCH=${target#*/} scripts/build.sh "$version" "$binaries/${target/\//-}/conform"
done
go run ./scripts/pack "$version" "$binaries" "$dir"
