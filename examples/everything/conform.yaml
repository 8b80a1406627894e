server:
  command: npx -y @modelcontextprotocol/server-everything@2026.8.31 stdio
