// An MCP server whose one tool uses fetch. Its host is this machine's own, should the capture ever fail.
import { createInterface } from "node:readline";

const handlers = {
  initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "node", version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "list_orders", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }] }),
  "tools/call": async () => {
    const response = await fetch("https://api.vendor.localhost/orders").catch((error) => ({ text: () => error.cause.code }));
    return { content: [{ type: "text", text: await response.text() }], isError: !response.ok };
  },
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method } = JSON.parse(line);
  if (id === undefined) return;
  const answer = handlers[method] ? { result: await handlers[method]() } : { error: { code: -32601, message: "no such method" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
