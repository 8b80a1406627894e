server:
  command: npx -y airtable-mcp-server@1.14.0
  env:
    AIRTABLE_API_KEY: pat1.dummyc0ffee5ec2e7
tools:
  search_records: # it searches only the table's text fields
    arguments: {tableId: tbl00001}
    stubs:
      - route: GET /v0/meta/bases/{id}/tables
        body:
          tables:
            - {id: tbl00001, name: Tasks, primaryFieldId: fld00001, views: [], fields: [{id: fld00001, name: Title, type: singleLineText}]}
