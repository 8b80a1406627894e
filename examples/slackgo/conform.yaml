server:
  command: npx -y slack-mcp-server@1.3.0 --transport stdio
  env:
    SLACK_MCP_XOXP_TOKEN: xoxp-dummyc0ffee5ec2e7
    SLACK_MCP_ADD_MESSAGE_TOOL: true
    SLACK_MCP_MARK_TOOL: true
upstream:
  stubs: # it exits unless it finds a workspace, a user and a channel
    - route: /api/auth.test
      body: {ok: true, url: "https://example.slack.com/", team: Example, team_id: T00000001, user: sample, user_id: U00000001}
    - route: /api/users.list
      body: {ok: true, members: [{id: U00000001, name: sample}]}
    - route: /api/conversations.list
      body: {ok: true, channels: [{id: C00000001, name: general, name_normalized: general, is_channel: true, is_member: true}]}
tools:
  conversations_unreads:
    stubs:
      - route: /api/users.conversations
        body: {ok: true, channels: [{id: D00000001, is_im: true, user: U00000001}]}
      - route: /api/conversations.info
        body: {ok: true, channel: {id: D00000001, is_im: true, user: U00000001, unread_count: 1, last_read: "1705312700.000100"}}
      - route: /api/conversations.history
        body: {ok: true, messages: [{type: message, user: U00000001, text: Hello, ts: "1705312800.000100"}]}
