#!/usr/bin/env bash
# Writes an archive for each platform, and checksums.txt, to DIR. $TARGETS narrows the platforms.
set -euo pipefail

usage="usage: release.sh VERSION DIR"
version=${1:?$usage} dir=${2:?$usage}
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cp "$root/LICENSE" "$root/README.md" "$stage"
archives=()
for target in ${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
  GOOS=${target%/*} GOARCH=${target#*/} "$root/scripts/build.sh" "$version" "$stage/conform"
  archive=conform_${version}_${target%/*}_${target#*/}.tar.gz
  tar -C "$stage" -czf "$stage/$archive" conform LICENSE README.md
  archives+=("$archive")
done

# Nothing reaches DIR unless every platform was built.
(cd "$stage" && shasum -a 256 "${archives[@]}" >checksums.txt)
mkdir -p "$dir"
for file in "${archives[@]}" checksums.txt; do
  mv "$stage/$file" "$dir/"
done
