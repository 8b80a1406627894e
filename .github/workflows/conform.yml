name: conform

# Called from another workflow: shards a run over a job matrix, then merges the shards into one verdict.
on:
  workflow_call:
    inputs:
      conform-repository:
        description: The repository that holds conform, as owner/name.
        type: string
        required: true
      conform-ref:
        description: Its tag or commit.
        type: string
        required: true
      shards:
        description: The number of jobs that share the tools.
        type: number
        default: 3
      setup:
        description: A bash script that installs or builds the server in each job.
        type: string
      command:
        description: The command that starts the server.
        type: string
      url:
        description: The URL of a server that speaks Streamable HTTP.
        type: string
      image:
        description: A container image of the server.
        type: string
      config:
        description: The config file.
        type: string
      env:
        description: The server's environment, one NAME=value to a line.
        type: string
      baseline:
        description: The file of known findings.
        type: string
      fail-on:
        description: The mildest verdict that fails the gate. By default a fail does, and with a baseline a new warning too.
        type: string
      args:
        description: Further flags of conform run.
        type: string
      artifact:
        description: The name of the merged report. Two calls in one workflow need different names.
        type: string
        default: conform-report
    outputs:
      outcome:
        description: passed, failed or error.
        value: ${{ jobs.gate.outputs.outcome }}

permissions:
  contents: read

jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      - id: plan
        env:
          SHARDS: ${{ inputs.shards }}
        run: echo "shards=[$(seq -s , 1 "$SHARDS")]" >>"$GITHUB_OUTPUT"

  shard:
    needs: plan
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.shards) }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Set up the server
        if: inputs.setup != ''
        env:
          SETUP: ${{ inputs.setup }}
        run: bash -eo pipefail -c "$SETUP"
      - uses: actions/checkout@v6
        with:
          repository: ${{ inputs.conform-repository }}
          ref: ${{ inputs.conform-ref }}
          path: .conform
          persist-credentials: false
      # A shard that fails must fail its job, or "Re-run failed jobs" would only merge the same reports again.
      - uses: ./.conform
        with:
          command: ${{ inputs.command }}
          url: ${{ inputs.url }}
          image: ${{ inputs.image }}
          config: ${{ inputs.config }}
          env: ${{ inputs.env }}
          baseline: ${{ inputs.baseline }}
          fail-on: ${{ inputs.fail-on }}
          args: ${{ inputs.args }}
          shard: ${{ matrix.shard }}/${{ inputs.shards }}
          artifact: ${{ inputs.artifact }}

  gate:
    needs: shard
    # GitHub counts a skipped job as passed, so this one runs when a shard has failed too.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    outputs:
      outcome: ${{ steps.merge.outputs.outcome }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/checkout@v6
        with:
          repository: ${{ inputs.conform-repository }}
          ref: ${{ inputs.conform-ref }}
          path: .conform
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: ${{ inputs.artifact }}-shard-*
          path: ${{ runner.temp }}/shards
      - id: merge
        uses: ./.conform
        with:
          merge: ${{ runner.temp }}/shards
          baseline: ${{ inputs.baseline }}
          fail-on: ${{ inputs.fail-on }}
          artifact: ${{ inputs.artifact }}
