#!/usr/bin/env bash
# Runs a command with a container engine of its own: podman, on a private socket, with private and empty storage.
#
#   scripts/with-podman.sh go test ./internal/box/container
set -euo pipefail

if [ $# -eq 0 ]; then
  echo "usage: $0 COMMAND [ARGUMENT...]" >&2
  exit 2
fi
for program in podman runc; do
  if ! command -v "$program" >/dev/null; then
    echo "$0: needs $program on PATH" >&2
    exit 2
  fi
done

# Not under TMPDIR, since the path of a socket must be short.
state=$(mktemp -d /tmp/podman.XXXXXX)
cat >"$state/containers.conf" <<EOF
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
netns = "none"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
EOF
# vfs works on any file system and mounts nothing, and the tests' images are small.
podman=(env "CONTAINERS_CONF=$state/containers.conf" "XDG_RUNTIME_DIR=$state" podman
  --root "$state/root" --runroot "$state/run" --tmpdir "$state/tmp" --storage-driver vfs)

# In a process group of its own, since rootless podman serves from a child that outlives it.
set -m
"${podman[@]}" system service --time=0 "unix://$state/podman.sock" >"$state/log" 2>&1 </dev/null &
service=$!
set +m
stop() {
  "${podman[@]}" rm --all --force --time 0 >/dev/null 2>&1 || true
  "${podman[@]}" rmi --all --force >/dev/null 2>&1 || true
  kill -- "-$service" 2>/dev/null || true
  wait "$service" 2>/dev/null || true
  # Rootless podman leaves a process that holds its user namespace.
  kill "$(find "$state" -name pause.pid -exec cat {} \; -quit 2>/dev/null)" 2>/dev/null || true
  rm -rf "$state"
}
trap stop EXIT

for _ in $(seq 300); do
  if [ -S "$state/podman.sock" ] || ! kill -0 "$service" 2>/dev/null; then break; fi
  sleep 0.1
done
if [ ! -S "$state/podman.sock" ]; then
  echo "$0: podman did not start:" >&2
  cat "$state/log" >&2
  exit 2
fi

# CONFORM_TEST_ENGINE tells the tests that they may build images on this engine.
DOCKER_HOST="unix://$state/podman.sock" CONFORM_TEST_ENGINE=1 "$@"
