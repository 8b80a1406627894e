# The reference and its media API, described as any server would be.
format: 1
capture: env
call_timeout: 20s
thresholds: {progress_after: 5s} # its settings are short too

server:
  command: ["${EXECUTABLE}"]
  env:
    CONFORM_BUILTIN_VARIANT: ${VARIANT}
    MEDIA_API_URL: ${upstream.url}
    MEDIA_API_TOKEN: dummy-media-access-token
    MEDIA_API_CLIENT_SECRET: dummy-media-client-secret
    MEDIA_DNS_SERVER: ${upstream.dns}
    GOGC: "400" # most instances serve one call, and collecting would be a fifth of their start

upstream:
  stubs:
    - route: GET /v1/jobs
      body: {jobs: [{id: job_0003, status: running}, {id: job_0002, status: done}]}
    - route: POST /v1/jobs
      status: 201
      body: &queued {id: job_0004, status: queued}
    - route: /v1/transcripts
      status: 201
      body: *queued
    - route: POST /v1/uploads
      status: 201
      body: *queued
    - route: GET /v1/jobs/*
      body: &done {id: job_0004, status: done, progress: 100}
    - route: /v1/tags/*
      body: {tags: [interview]}
    - route: GET /v1/results/*
      body:
        url: ${signed_url}
        expires_at: ${expires_at}
        media_type: text/plain
        sha256: "${RESULT_SHA256}"
    - route: GET /v1/account
      body: {id: "account_${n}", plan: pro, credits: 120}
    - route: /v1/dns
      body: {addresses: [192.0.2.10]}
    - route: /v1/whois
      body: {registrar: Example Registrar, expires: "2031-08-13"}
    - route: /v1/tls
      body: {issuer: Example CA, not_after: "2031-01-15"}

tools:
  list_jobs:
    next_page: next_cursor
  process_file:
    arguments: {path: "${scratch}/clip.mp3"}
    path_argument: path
    job:
      poll: GET /v1/jobs/*
      pending: {id: job_0004, status: running, progress: 40}
      done: *done
      failed: {id: job_0004, status: failed, reason: The codec is not supported}
      progress: progress
  download_result:
    signed_url: url
  get_account:
    cache_ttl: 2s
    per_user: true
  lookup_dns:
    cache_ttl: 2s
    per_user: false
    fallback: true
  lookup_whois:
    cache_ttl: 2s
    per_user: false
  lookup_tls:
    cache_ttl: 2s
    per_user: false
