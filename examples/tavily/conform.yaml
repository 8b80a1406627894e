server:
  command: npx -y tavily-mcp@0.2.22
  env:
    TAVILY_API_KEY: tvly-dummyc0ffee5ec2e7
tools:
  tavily_research:
    stubs:
      - route: POST /research
        body: {request_id: research00001, status: pending}
    job:
      poll: GET /research/{id}
      pending: {status: in_progress}
      done: {status: completed, content: A short report.}
      failed: {status: failed}
