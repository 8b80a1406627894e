server:
  command: npx -y @modelcontextprotocol/server-redis@2025.4.25 redis://cache.example.test:6379
services:
  cache:
    address: cache.example.test:6379
    command: [redis-server, --port, "${port}", --save, ""]
