server:
  command: npx -y @modelcontextprotocol/server-github@2025.4.8
  env:
    GITHUB_PERSONAL_ACCESS_TOKEN: dummyc0ffee5ec2e7
