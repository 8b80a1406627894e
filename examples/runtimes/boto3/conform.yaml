# Needs the Python packages mcp and boto3.
server:
  command: python server.py
  env:
    AWS_DEFAULT_REGION: eu-west-1
    AWS_ACCESS_KEY_ID: AKIADUMMY4F9A1C77000
    AWS_SECRET_ACCESS_KEY: dummy4f9a1c77c0ffee5ec2e7
