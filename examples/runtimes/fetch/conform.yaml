# mcp-server-fetch 2025.4.7, from conda-forge or PyPI, must be on the PATH.
server:
  command: mcp-server-fetch
