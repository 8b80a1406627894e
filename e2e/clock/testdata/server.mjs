// One tool that places an order. Arguments: the request's timeout in seconds, and a flaw. See clock_test.go.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const [timeout, flaw] = [Number(process.argv[2]), process.argv[3]];
const send = (frame) => console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }));

async function post(body = "{}") {
  // With no timeout of its own, it has that of fetch, which is five minutes.
  const signal = timeout ? AbortSignal.timeout(timeout * 1000) : undefined;
  const response = await fetch("https://api.shop.test/v1/orders", { method: "POST", body, signal });
  const text = await response.text();
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return text;
}

async function countTicks(ticks) {
  while (ticks--) await sleep(100);
}

async function order() {
  const followUp = { "follows-up-soon": 60_000, "follows-up-late": 900_000 }[flaw];
  if (followUp) sleep(followUp).then(() => post('{"note":"later"}')).catch(() => {}); // which is no flaw
  if (flaw === "never-succeeds") { // it retries an outage, and answers only if it fails
    await post().catch((error) => (error.message === "HTTP 503" ? sleep(200).then(() => post()) : Promise.reject(error)));
    await new Promise(() => {});
  }
  try {
    return await post();
  } catch (error) {
    const timedOut = error.name === "TimeoutError" || error.cause?.code === "UND_ERR_HEADERS_TIMEOUT";
    if (flaw === "resends" && timedOut) return post();
    if (flaw === "outbox") sleep(60_000).then(() => post()).catch(() => {});
    if (flaw === "counts") countTicks(1500).then(() => post()).catch(() => {});
    if (flaw === "leaves") sleep(60_000).then(() => process.exit(0));
    if (flaw === "crashes") sleep(300_000).then(() => process.exit(3));
    if (flaw === "hangs") await new Promise(() => {});
    throw error;
  }
}

if (flaw === "spins") (function spin() { setImmediate(spin); })();
createInterface({ input: process.stdin }).on("close", () => process.exit(0)).on("line", async (line) => {
  const { id, method } = JSON.parse(line);
  if (id === undefined) return;
  if (method === "initialize") send({ id, result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "shop", version: "1" } } });
  else if (method === "tools/list") send({ id, result: { tools: [{ name: "create_order", inputSchema: { type: "object" } }] } });
  else if (method !== "tools/call") send({ id, error: { code: -32601, message: "No such method" } });
  else send({ id, result: await order().then((text) => ({ content: [{ type: "text", text }] }), (e) => ({ content: [{ type: "text", text: e.message }], isError: true })) });
});
