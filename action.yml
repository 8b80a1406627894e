name: conform
description: Test what an MCP server does when the API behind it misbehaves, and gate on the result.
branding:
  icon: shield
  color: gray-dark

inputs:
  command:
    description: The command that starts the server. Quotes group words; no shell reads it.
  url:
    description: The URL of a server that speaks Streamable HTTP.
  image:
    description: A container image of the server.
  config:
    description: The config file. The default is conform.yaml, if there is one.
  env:
    description: The server's environment, one NAME=value to a line. Give it dummy credentials.
  baseline:
    description: The file that records how the server behaved. Only what is worse fails the gate.
  fail-on:
    description: The mildest verdict that fails the gate (fail, warn or inconclusive). By default a fail does, and with a baseline a new warning too.
  shard:
    description: The part of the tools to test, as I/N.
  args:
    description: Further flags of conform run, or with merge, of conform report.
  merge:
    description: A directory that holds the reports of every shard. They are merged and judged, and no server is run.
  working-directory:
    description: Where the command runs, and where the paths of other inputs start.
    default: .
  artifact:
    description: The name of the uploaded report, to which a shard adds -shard-I. Empty uploads nothing.
    default: conform-report
  allow-namespaces:
    description: Whether to lift Ubuntu's restriction on user namespaces during the run, which the sandbox needs.
    default: "true"

outputs:
  outcome:
    description: passed, failed, or error if the server could not be tested.
    value: ${{ steps.run.outputs.outcome }}
  report:
    description: The directory that holds report.html, report.json, junit.xml and summary.md.
    value: ${{ steps.run.outputs.report }}
  pass:
    description: The number of results that passed.
    value: ${{ steps.run.outputs.pass }}
  fail:
    description: The number of results that failed, those in the baseline too.
    value: ${{ steps.run.outputs.fail }}
  warn:
    description: The number of results that warned.
    value: ${{ steps.run.outputs.warn }}
  inconclusive:
    description: The number of results that could not be tested.
    value: ${{ steps.run.outputs.inconclusive }}
  skip:
    description: The number of results that did not apply.
    value: ${{ steps.run.outputs.skip }}
  known:
    description: The number of results that the baseline accepts.
    value: ${{ steps.run.outputs.known }}
  blocking:
    description: The number of results that fail the gate.
    value: ${{ steps.run.outputs.blocking }}
  tools:
    description: The number of tools selected.
    value: ${{ steps.run.outputs.tools }}
  tested:
    description: The number of tools tested.
    value: ${{ steps.run.outputs.tested }}

runs:
  using: composite
  steps:
    - id: locate
      name: Locate the build
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action-locate.sh"'

    - id: cache
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.locate.outputs.key }}
        path: ${{ steps.locate.outputs.binary }}

    # A Go that the job already has stays first on its PATH, and fetches the toolchain that go.mod names.
    - if: steps.cache.outputs.cache-hit != 'true' && steps.locate.outputs.has-go != 'true'
      uses: actions/setup-go@v6
      with:
        go-version: 1.26.x
        check-latest: true
        cache: false

    - name: Build conform
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        VERSION: ${{ steps.locate.outputs.version }}
        CONFORM: ${{ steps.locate.outputs.binary }}
      run: '"$GITHUB_ACTION_PATH/scripts/action-build.sh"'

    # Saved here, since a job whose gate fails would save nothing at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.locate.outputs.key }}
        path: ${{ steps.locate.outputs.binary }}

    - name: Install uv if the server needs it
      if: inputs.merge == ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CONFIG: ${{ inputs.config }}
      run: '"$GITHUB_ACTION_PATH/scripts/action-uv.sh"'

    - id: namespaces
      name: Allow user namespaces
      if: inputs.allow-namespaces == 'true' && inputs.merge == '' && runner.os == 'Linux'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action-namespaces.sh" lift'

    - id: run
      name: Run conform
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CONFORM: ${{ steps.locate.outputs.binary }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_URL: ${{ inputs.url }}
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_ENV: ${{ inputs.env }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_MERGE: ${{ inputs.merge }}
      # exec, since a cancelled job signals only the step's own process.
      run: exec "$GITHUB_ACTION_PATH/scripts/action-run.sh"

    - name: Restrict user namespaces again
      if: always() && steps.namespaces.outputs.lifted == 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action-namespaces.sh" restore'

    - if: always() && inputs.artifact != '' && steps.run.outputs.report != ''
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}${{ steps.run.outputs.suffix }}
        path: ${{ steps.run.outputs.report }}
        overwrite: true
