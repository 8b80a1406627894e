#!/usr/bin/env bash
# Runs $CONFORM with the action's inputs. They arrive as INPUT_* variables and are never evaluated.
set -euo pipefail

scratch=$(mktemp -d "$RUNNER_TEMP/conform.XXXXXX")
report=$scratch/report

# give_up ends a step that has no report to show.
give_up() {
  echo "::error title=conform could not test::$1"
  printf '## conform: Could not test.\n\n%s\n' "$1" >>"$GITHUB_STEP_SUMMARY"
  echo "outcome=error" >>"$GITHUB_OUTPUT"
  exit 2
}

# add_words splits an input at spaces and line ends. xargs knows quotes and backslashes, and expands nothing.
add_words() {
  local text=${2//$'\r'/} word
  [[ $text =~ [^[:space:]] ]] || return 0
  xargs printf '%s\0' <<<"${text//$'\\\n'/ }" >"$scratch/words" 2>/dev/null || give_up "The input '$1' has a quote that is not closed on its line."
  while IFS= read -r -d '' word; do arguments+=("$word"); done <"$scratch/words"
}

add_flag() { [[ -z $2 ]] || arguments+=("$1=$2"); }

if [[ -n ${INPUT_MERGE:-} ]]; then
  arguments=(report)
  while IFS= read -r -d '' saved; do
    arguments+=("${saved%/*}")
  done < <(find "$INPUT_MERGE" -name histories.jsonl -print0 2>/dev/null)
  ((${#arguments[@]} > 1)) || give_up "The input 'merge' names no directory with a saved run in it. See the log of each shard."
else
  arguments=(run)
  add_flag --config "${INPUT_CONFIG:-}"
  add_flag --url "${INPUT_URL:-}"
  add_flag --image "${INPUT_IMAGE:-}"
  add_flag --shard "${INPUT_SHARD:-}"
  while read -r line; do
    line=${line%$'\r'}
    [[ $line == \#* ]] || add_flag --env "$line"
  done <<<"${INPUT_ENV:-}"
fi
add_flag --baseline "${INPUT_BASELINE:-}"
add_flag --fail-on "${INPUT_FAIL_ON:-}"
arguments+=(--github "--out=$report")
add_words args "${INPUT_ARGS:-}"
for word in "${arguments[@]}"; do
  [[ $word != -- ]] || break
  if [[ $word == --out || ($word == --out=* && $word != "--out=$report") ]]; then
    give_up "The input 'args' cannot hold --out: the output 'report' names the directory."
  fi
done
if [[ -z ${INPUT_MERGE:-} && ${INPUT_COMMAND:-} =~ [^[:space:]] ]]; then
  arguments+=(--)
  add_words command "$INPUT_COMMAND"
fi

# stderr may quote the server. The runner takes :: at the start of a line, and ##[ anywhere, for a command.
show_as_text() {
  trap '' INT TERM
  while IFS= read -r line || [[ -n $line ]]; do
    line=${line//$'\r'/ }
    printf '| %s\n' "${line//'##['/## [}"
  done
}

mkfifo "$scratch/stderr"
show_as_text <"$scratch/stderr" >&2 &
"$CONFORM" "${arguments[@]}" 2>"$scratch/stderr" &
pid=$!
# GitHub cancels a step with SIGINT and then SIGTERM, to this process alone. Only the first is passed on: conform writes
# a partial report at one signal, and ends at once at a second.
trap 'trap "" INT TERM; kill -TERM "$pid" 2>/dev/null || true' INT TERM
status=0
wait "$pid" || status=$?
if ((status > 128)); then # a signal may have ended the wait early
  status=0
  wait "$pid" || status=$?
fi
wait
[[ -f $report/report.json ]] || give_up "It ended before there was a report. The log of this step says why."

shard=${INPUT_SHARD:-}
shard=${shard%%/*}
{
  echo "report=$report"
  echo "suffix=${shard:+-shard-${shard//[^0-9]/}}"
} >>"$GITHUB_OUTPUT"
exit "$status"
