#!/usr/bin/env bash
# Builds conform for the runner itself. The job's Go settings are meant for its own code, which may be for another machine.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
unset GOEXPERIMENT
# Values, since an empty variable would leave in force what the job set with `go env -w`.
export GOTOOLCHAIN=auto GOWORK=off GOFLAGS=-mod=readonly GOAMD64=v1 GOARM64=v8.0
GOOS=$(go env GOHOSTOS) GOARCH=$(go env GOHOSTARCH) scripts/build.sh "$VERSION" "$CONFORM"
"$CONFORM" --version # a binary that cannot run must not reach the cache
