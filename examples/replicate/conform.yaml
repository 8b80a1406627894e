server:
  command: npx -y replicate-mcp@0.9.0
  env:
    REPLICATE_API_TOKEN: r8_dummyc0ffee5ec2e7
