// before.ts, mended.
import { McpServer, type ServerContext } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import { request } from "./shop.js";

/** Sends progress until the function that it returns is called. */
function heartbeat(ctx: ServerContext): () => void {
  const progressToken = ctx.mcpReq._meta?.progressToken;
  if (progressToken === undefined) return () => {}; // 0 is a token
  let progress = 0;
  const timer = setInterval(() => {
    const params = { progressToken, progress: ++progress };
    ctx.mcpReq.notify({ method: "notifications/progress", params }).catch(console.error);
  }, 3000);
  return () => clearInterval(timer);
}

/** The body of a tool. registerTool turns what it throws into a result with isError. */
async function call(ctx: ServerContext, method: string, path: string, body?: object) {
  const stop = heartbeat(ctx);
  try {
    return { content: [{ type: "text" as const, text: await request(ctx.mcpReq.signal, method, path, body) }] };
  } finally {
    stop();
  }
}

/** Other calls run during an await, so all that this one needs after it is in its own variables. */
async function createOrder(ctx: ServerContext, item: string) {
  const { content } = await call(ctx, "POST", "/orders", { item });
  return { content: [{ type: "text" as const, text: `Ordered ${item}.` }, ...content] };
}

serveStdio(() => {
  const server = new McpServer({ name: "shop", version: "1.0.0" });
  server.registerTool(
    "get_order",
    { description: "Look up an order.", inputSchema: z.object({ order_id: z.int() }) },
    ({ order_id }, ctx) => call(ctx, "GET", `/orders/${order_id}`),
  );
  server.registerTool(
    "create_order",
    { description: "Order an item.", inputSchema: z.object({ item: z.string() }) },
    ({ item }, ctx) => createOrder(ctx, item),
  );
  return server;
});
