#!/usr/bin/env bash
# Installs uv, which GitHub's runners lack, if the server's command or config names it and the job has none.
set -euo pipefail

if command -v uv >/dev/null || ! grep -qswE 'uvx?' - "${INPUT_CONFIG:-conform.yaml}" <<<"${INPUT_COMMAND:-}"; then
  exit 0
fi
if PIPX_HOME=$RUNNER_TEMP/conform-uv PIPX_BIN_DIR=$RUNNER_TEMP/conform-uv/bin pipx install uv==0.12.21; then
  echo "$RUNNER_TEMP/conform-uv/bin" >>"$GITHUB_PATH"
else
  echo "::warning title=conform::Could not install uv with pipx. If the server needs uv, install it in an earlier step."
fi
