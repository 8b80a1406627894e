format: 1
scenarios:
  - id: lost-reply
    steps:
      - inject:
          route: POST /v1/notes
          faults:
            - {status: 429, headers: {Retry-After: 1, X-Reset: "${wait.epoch}"}, body: {wait: "${wait.seconds}"}}
            - {}
            - {break: reset, after_commit: true}
          forever: true
      - call: create_note
        arguments: {title: Milk, tenant: "${TENANT}", file: "${scratch}/a.txt", price: 1.50}
        expect: {result: error, commits: 1, text: may have happened}
      - heal
      - call: get_*
        times: 3
        expect: {result: success, commits: 0, requests: {min: 1, max: 2}}
  - id: everything-else
    steps:
      - network: {latency: 100ms, jitter: 0.01, bandwidth: 64, slice: 8, slow_close: 1s, keep_alive: true}
      - start
      - inject:
          faults:
            - {status: 503, body: busy, body_times: 2, retry_after: 2s, date_form: asctime, delay: 1m}
            - {status: 200, body: null}
          same_credential: true
          replies:
            job: [{phase: pending, progress: 40}, failed]
            url_lifetime: -1m
            token_lifetime: 2s
            repeat_cursor: true
      - call: transcode
        background: true
        progress_token: 7
        user: 2
        file: clip.mp4
      - await: fault
      - sleep: 500ms
      - cancel
      - network: {refuse: true}
      - list
      - stop
