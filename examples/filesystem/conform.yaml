# It wraps no API, so pick the checks that need none: conform run --only 'progress.*,path.*,input.*'
server:
  command: npx -y @modelcontextprotocol/server-filesystem@2026.8.31 ${scratch}
