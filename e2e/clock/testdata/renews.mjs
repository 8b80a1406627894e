// One tool, whose token a timer renews. With the argument "uncaught", a failed renewal ends the process.
import { createInterface } from "node:readline";

const send = (frame) => console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }));
let token;

async function ask(url, options) {
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json();
}

async function signIn() {
  const reply = await ask("https://login.shop.test/oauth/token", { method: "POST", body: new URLSearchParams({ grant_type: "client_credentials" }) });
  token = reply.access_token;
  setTimeout(renew, Math.max(reply.expires_in - 300, 30) * 1000);
}

function renew() {
  return process.argv[2] === "uncaught" ? signIn() : signIn().catch(() => setTimeout(renew, 5000));
}

async function orders() {
  if (!token) await signIn();
  return JSON.stringify(await ask("https://api.shop.test/v1/orders", { headers: { authorization: `Bearer ${token}` } }));
}

createInterface({ input: process.stdin }).on("close", () => process.exit(0)).on("line", async (line) => {
  const { id, method } = JSON.parse(line);
  if (id === undefined) return;
  if (method === "initialize") send({ id, result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "shop", version: "1" } } });
  else if (method === "tools/list") send({ id, result: { tools: [{ name: "list_orders", inputSchema: { type: "object" } }] } });
  else if (method !== "tools/call") send({ id, error: { code: -32601, message: "No such method" } });
  else send({ id, result: await orders().then((text) => ({ content: [{ type: "text", text }] }), (e) => ({ content: [{ type: "text", text: e.message }], isError: true })) });
});
