server:
  command: npx -y stemsplit-mcp@0.2.0
  env:
    STEMSPLIT_API_KEY: sk_live_dummyc0ffee5ec2e7
tools:
  separate_youtube:
    arguments: {pollIntervalSeconds: 1}
    job:
      poll: GET /api/v1/youtube-jobs/{id}
      progress: progress
      pending: &pending {id: job00001, status: PROCESSING}
      failed: &failed {id: job00001, status: FAILED, errorMessage: The audio could not be read.}
      done: &done
        id: job00001
        status: COMPLETED
        options: {outputFormat: MP3}
        outputs:
          vocals: {url: "${signed_url}", expiresAt: "${expires_at}"}
  separate_stems:
    arguments: {pollIntervalSeconds: 1}
    job: {poll: "GET /api/v1/jobs/{id}", progress: progress, pending: *pending, failed: *failed, done: *done}
  download_stems:
    stubs:
      - route: GET /api/v1/jobs/{id}
        body: *done
