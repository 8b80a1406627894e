// Calls the reference with the official client, and prints what came back.
// Usage: node client.mjs REVISION URL-OR-COMMAND
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [revision, server] = process.argv.slice(2);
const mode = revision >= "2026-07-28" ? { pin: revision } : "legacy";
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
await client.connect(
  server.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(server))
    : new StdioClientTransport({ command: server, env: process.env }),
);
await client.listTools(); // so that results are checked against the output schemas

const seen = [client.getNegotiatedProtocolVersion()];
for (const job_id of ["found", "missing", 7]) {
  const result = await client.callTool({ name: "get_job", arguments: { job_id } }, { onprogress() {} });
  seen.push(result.isError ? result._meta.faultCode : result.structuredContent.status);
}
console.log(seen.join(" "));
await client.close();
