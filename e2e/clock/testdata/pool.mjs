// One tool that makes two requests to Redis, on a connection that says goodbye after ten idle seconds, as those of a pool do.
// Arguments: "eager" to connect at the start, "beats" for a heartbeat, and "goes-on" to ignore a cancellation.
import { once } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";

const send = (frame) => console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }));
const cancelled = new Set();
let socket, idle;

async function ask(command) {
  clearTimeout(idle);
  socket ??= connect(6379, "store.test");
  socket.write(`${command}\r\n`);
  const [reply] = await once(socket, "data");
  idle = setTimeout(() => {
    socket.end("QUIT\r\n");
    socket = undefined;
  }, 10_000);
  return String(reply);
}

if (process.argv.includes("eager")) await ask("PING");
if (process.argv.includes("beats")) setInterval(() => ask("PING"), 200_000);
createInterface({ input: process.stdin }).on("close", () => process.exit(0)).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "notifications/cancelled" && !process.argv.includes("goes-on")) cancelled.add(params.requestId);
  if (id === undefined) return;
  if (method === "initialize") send({ id, result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "store", version: "1" } } });
  else if (method === "tools/list") send({ id, result: { tools: [{ name: "get_fruit", inputSchema: { type: "object", properties: { name: { type: "string" } }, required: ["name"] } }] } });
  else if (method !== "tools/call") send({ id, error: { code: -32601, message: "No such method" } });
  else {
    await ask(`EXISTS "${params.arguments.name}"`);
    if (!cancelled.has(id)) send({ id, result: { content: [{ type: "text", text: await ask(`GET "${params.arguments.name}"`) }] } });
  }
});
