name: corpus

# Runs the published servers of examples/ in the sandbox, and puts the scoreboard in the job's summary.
on:
  schedule:
    - cron: "23 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  corpus:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          check-latest: true
      - uses: actions/setup-node@v6
        with:
          node-version: 20
      - name: Allow the sandbox's user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install the databases
        run: sudo apt-get update -qq && sudo apt-get install -qq -y postgresql redis-server
      - name: Run the corpus
        env:
          CONFORM_REQUIRE_ALL: "1"
        run: go test -tags corpus -timeout 170m -v ./examples -out "$RUNNER_TEMP/corpus"
      - name: Show the scoreboard
        if: ${{ !cancelled() }}
        run: |
          for table in "$RUNNER_TEMP"/corpus/*.md; do
            cat "$table"
            echo
          done >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: corpus
          path: ${{ runner.temp }}/corpus
