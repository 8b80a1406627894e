server:
  command: npx -y @modelcontextprotocol/server-filesystem@2026.8.31 ${scratch}
