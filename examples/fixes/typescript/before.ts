// A server on the official TypeScript SDK, as it is often first written. after.ts is the same server, mended.
import { setTimeout as sleep } from "node:timers/promises";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

async function request(method: string, path: string, body?: object): Promise<string> {
  for (let attempt = 0; ; attempt++) {
    const response = await fetch(`https://api.shop.test/v1${path}`, {
      method,
      headers: { authorization: `Bearer ${process.env.SHOP_API_KEY}`, "content-type": "application/json" },
      body: body && JSON.stringify(body),
    });
    if ((response.status !== 429 && response.status < 500) || attempt === 2) return response.text();
    console.log(`Got ${response.status}, retrying`);
    await sleep(1000 * Number(response.headers.get("retry-after") ?? 0.2));
  }
}

async function call(method: string, path: string, body?: object) {
  return { content: [{ type: "text" as const, text: await request(method, path, body) }] };
}

let ordered: string;

async function createOrder(item: string) {
  ordered = item;
  const { content } = await call("POST", "/orders", { item });
  return { content: [{ type: "text" as const, text: `Ordered ${ordered}.` }, ...content] };
}

serveStdio(() => {
  const server = new McpServer({ name: "shop", version: "1.0.0" });
  server.registerTool(
    "get_order",
    { description: "Look up an order.", inputSchema: z.object({ order_id: z.int() }) },
    ({ order_id }) => call("GET", `/orders/${order_id}`),
  );
  server.registerTool(
    "create_order",
    { description: "Order an item.", inputSchema: z.object({ item: z.string() }) },
    ({ item }) => createOrder(item),
  );
  return server;
});
