// An OAuth resource server on the official SDK. It takes only JWTs that its issuer signed for it.
import { createMcpExpressApp, getOAuthProtectedResourceMetadataUrl, requireBearerAuth } from "@modelcontextprotocol/express";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer, OAuthError, OAuthErrorCode, createMcpHandler } from "@modelcontextprotocol/server";
import { createRemoteJWKSet, errors, jwtVerify } from "jose";
import { z } from "zod";

const issuer = "https://login.notes.test";
const resource = "https://mcp.notes.test/mcp";
const scopes = ["notes:read"];
const keys = createRemoteJWKSet(new URL(`${issuer}/.well-known/jwks.json`));

// Any other error of jose is about the issuer. A 401 for that would make the client sign its user out.
const tokenErrors = [
  errors.JWTExpired, errors.JWTClaimValidationFailed, errors.JWTInvalid, errors.JWSInvalid,
  errors.JWSSignatureVerificationFailed, errors.JWKSNoMatchingKey, errors.JOSEAlgNotAllowed,
];

async function verifyAccessToken(token) {
  try {
    const { payload } = await jwtVerify(token, keys, { issuer, audience: resource, algorithms: ["RS256"] });
    const granted = String(payload.scope).split(" ");
    return { token, clientId: payload.client_id, scopes: granted, expiresAt: payload.exp, extra: { user: payload.sub } };
  } catch (error) {
    if (tokenErrors.some((kind) => error instanceof kind)) throw new OAuthError(OAuthErrorCode.InvalidToken, error.code);
    throw error;
  }
}

async function getNote({ id }, ctx) {
  const owner = new URLSearchParams({ owner: ctx.http.authInfo.extra.user });
  const response = await fetch(`https://api.notes.test/v1/notes/${encodeURIComponent(id)}?${owner}`, {
    // The API gets the server's own key. The caller's token was not issued for it.
    headers: { authorization: `Bearer ${process.env.NOTES_API_KEY}` },
    signal: AbortSignal.any([ctx.mcpReq.signal, AbortSignal.timeout(10_000)]),
  });
  if (!response.ok) throw new Error(`The API answered ${response.status}.`);
  return { content: [{ type: "text", text: JSON.stringify(await response.json()) }] };
}

const handler = toNodeHandler(createMcpHandler(() => {
  const server = new McpServer({ name: "notes", version: "1.0.0" });
  const inputSchema = z.object({ id: z.string() });
  server.registerTool("get_note", { description: "Read a note.", inputSchema, annotations: { readOnlyHint: true } }, getNote);
  return server;
}));

const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(new URL(resource));
const app = createMcpExpressApp();
app.get(new URL(resourceMetadataUrl).pathname, (_, res) =>
  res.json({ resource, authorization_servers: [issuer], scopes_supported: scopes }));
app.all("/mcp", requireBearerAuth({ verifier: { verifyAccessToken }, requiredScopes: scopes, resourceMetadataUrl }),
  (req, res) => handler(req, res, req.body));
app.listen(3000, "127.0.0.1");
