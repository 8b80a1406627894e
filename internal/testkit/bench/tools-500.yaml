# A small Python server with 500 tools, to see how time and memory grow.
format: 1
server:
  command: [/usr/bin/python3, ../../../e2e/cli/testdata/server.py, many, "500"]
  env:
    API_KEY: dummy-4f9a1c77
