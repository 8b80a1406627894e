server:
  command: npx -y @notionhq/notion-mcp-server@2.5.2
  env:
    NOTION_TOKEN: ntn_dummyc0ffee5ec2e7
