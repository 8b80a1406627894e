# Every key of format 1. This file must load, unchanged, for as long as that format is read.
format: 1
server:
  command: [node, server.js, --port, "${port}", -v]
  dir: /app
  image: example/server:1
  url: http://127.0.0.1:${port}/mcp
  env:
    DATABASE: postgres://app:${DB_PASSWORD}@db/app
    BASE_URL: ${upstream.url}/v1
    REGION: ${REGION:-north}
    TENANT: ${TENANT}
    RETRIES: 007
    DEBUG: true
  headers:
    X-Team: café
  secrets: [TENANT]
  users:
    - Authorization: Bearer first
    - Authorization: Bearer second
capture: sandbox
call_timeout: 30s
upstream:
  listen: 8099
  ports: [8443, 9200]
  openapi: api.yaml
  error_body: {error: {message: Broken}}
  ignore:
    - telemetry.example.test/*
  token_endpoint: POST /login
  stubs:
    - route: GET /me
      startup: true
      status: 201
      headers: {X-Rate: 5}
      body: {z: 1.10, a: [true, null, "2"], id: "u${n}"}
    - route: GET /items
      replies:
        - body: plain <text>
        - status: 204
          headers: {X-Last: "yes"}
tools:
  transcode:
    arguments: {file: "${scratch}/a.wav", big: 12345678901234567890}
    effect: mutates
    key: X-Request-Key
    fallback: true
    cache_ttl: 90
    per_user: false
    path_argument: file
    runs_commands: true
    next_page: page.next
    signed_url: result.url
    job:
      poll: GET /jobs/*
      pending: {state: running}
      done: {state: done, url: "${signed_url}"}
      failed: {state: failed}
      progress: percent
    stubs:
      - route: POST /jobs
        body: {id: j1}
  wipe:
    skip: needs a person
thresholds:
  max_attempts: 5
  attempt_window: 1m
  tolerance: 0
  min_gap: 10ms
  progress_after: 2.5
  max_error_bytes: 100
levels:
  retry.transient: off
  fault.no-stack: fail
