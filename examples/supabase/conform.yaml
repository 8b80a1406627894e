server:
  command: npx -y @supabase/mcp-server-supabase@0.13.0
  env:
    SUPABASE_ACCESS_TOKEN: sbp_dummyc0ffee5ec2e7
tools:
  create_branch:
    arguments: {confirm_cost_id: "ZZ/hou+EG3bByRxTfQyJEoQL3Pja9M25DXZPJPKdfGs="} # what confirm_cost gives for a branch
  create_project:
    arguments: {confirm_cost_id: "CqqjoMASBvB/J90Ru6jXd/GEsuS03aSoWsm4/oAGmD4="} # and for a free project
  get_publishable_keys:
    stubs:
      - route: GET /v1/projects/{id}/api-keys
        body: [{id: key00001, name: default, type: publishable, api_key: sample}]
  get_edge_function:
    stubs:
      - route: GET /v1/projects/{id}/functions/{id}/body
        headers: {Content-Type: multipart/form-data; boundary=part}
        body: "--part\r\nContent-Disposition: form-data; name=file; filename=index.ts\r\n\r\nexport {}\r\n--part--\r\n"
