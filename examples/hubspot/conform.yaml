server:
  command: npx -y @hubspot/mcp-server@0.4.0
  env:
    PRIVATE_APP_ACCESS_TOKEN: dummyc0ffee5ec2e7
