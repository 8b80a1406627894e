server:
  command: npx -y @launchdarkly/mcp-server@0.6.2 start --api-key api-dummyc0ffee5ec2e7
