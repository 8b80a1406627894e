server:
  command: npx -y @modelcontextprotocol/server-slack@2025.4.25
  env:
    SLACK_BOT_TOKEN: xoxb-dummyc0ffee5ec2e7
    SLACK_TEAM_ID: T1
