#!/bin/sh
# Node only finds the binary. exec then leaves no process in between to lose or repeat a signal.
# shellcheck disable=SC2016 # the quoted text is JavaScript
binary=$(node -e '
const name = `mcpconform-${process.platform}-${process.arch}`
try {
  const launcher = require("fs").realpathSync(process.argv[1])
  console.log(require("module").createRequire(launcher).resolve(`${name}/conform`))
} catch {
  console.error(`conform: the package ${name} is missing. conform runs on Linux and macOS, x64 and arm64.`)
  console.error("Install mcpconform again on this machine, without leaving out its optional dependencies.")
  process.exit(2)
}' -- "$0") || exit 2
exec "$binary" "$@"
