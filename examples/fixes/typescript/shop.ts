// The mended client of the shop's API, for Node 20.3 or later.
/// <reference types="node" />
import { setTimeout as sleep } from "node:timers/promises";

/** A failure, with a code for programs and a sentence for the model. */
class ApiError extends Error {
  // transient: another attempt may succeed. inDoubt: the API may have acted on the request.
  readonly facts: { transient?: boolean; inDoubt?: boolean; waitMs?: number };

  constructor(code: string, message: string, facts: ApiError["facts"] = {}) {
    super(`${code}: ${message}` + (facts.waitMs ? ` Retry in ${Math.ceil(facts.waitMs / 1000)} s.` : ""));
    this.facts = facts;
  }
}

/** The milliseconds that Retry-After asks for, or 0 if it is absent or makes no sense. */
function retryAfter(response: Response): number {
  const value = response.headers.get("retry-after") ?? "";
  if (/^\d+$/.test(value)) return 1000 * Number(value);
  // An HTTP date is in UTC even if it names no zone. Date.parse would read that one as local time.
  const waitMs = Date.parse(value.endsWith("GMT") ? value : `${value} GMT`) - Date.now();
  return waitMs > 0 ? waitMs : 0;
}

/** Says what a status means. It quotes little of the body, and nothing of the request. */
function statusError(response: Response, text: string): ApiError {
  const { status } = response;
  const meanings: Record<number, [string, string]> = {
    401: ["AUTH_FAILURE", "Check the API key."],
    402: ["QUOTA_EXHAUSTED", "The account is out of credit."],
    403: ["AUTH_FAILURE", "The API key lacks permission."],
    404: ["NOT_FOUND", "Check the id."],
    413: ["PAYLOAD_TOO_LARGE", "Send less."],
    415: ["UNSUPPORTED_MEDIA", "Send another format."],
    429: ["RATE_LIMITED", "There were too many requests."],
    504: ["UPSTREAM_TIMEOUT", "It timed out."],
  };
  const [code, advice] =
    meanings[status] ?? (status >= 500 ? ["UPSTREAM_ERROR", "It is failing."] : ["BAD_REQUEST", "Check the arguments."]);
  return new ApiError(code, `The API answered ${status}. ${advice} It said: ${text.slice(0, 300)}`, {
    transient: status === 408 || status === 429 || status >= 500,
    inDoubt: status >= 500,
    waitMs: retryAfter(response),
  });
}

/** Tells a request that never left from one that got no reply. */
function networkError(error: Error): ApiError {
  const code = (error.cause as NodeJS.ErrnoException | undefined)?.code ?? "";
  if (["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN"].includes(code)) {
    return new ApiError("NETWORK_UNREACHABLE", "No connection to the API. Nothing was sent.", { transient: true });
  }
  return error.name === "TimeoutError"
    ? new ApiError("UPSTREAM_TIMEOUT", "The API did not answer in time.", { transient: true, inDoubt: true })
    : new ApiError("CONNECTION_LOST", "The connection to the API broke.", { transient: true, inDoubt: true });
}

/** The body of a success. A gateway's HTML page can come with status 200 too. */
function checkedBody(response: Response, text: string): string {
  if (!response.ok) throw statusError(response, text);
  if (response.status === 204) return "Done.";
  try {
    JSON.parse(text);
  } catch {
    throw new ApiError("BAD_REPLY", "The API's reply is not JSON.", { inDoubt: true });
  }
  // Clients refuse a result of over 25,000 tokens.
  return text.length > 90_000 ? `${text.slice(0, 90_000)}\n[Cut from ${text.length} characters. Ask for less.]` : text;
}

/** Makes one attempt, with a timeout that covers the body. */
async function send(signal: AbortSignal, method: string, path: string, body?: object): Promise<string> {
  const timeout = AbortSignal.timeout(10_000);
  let response: Response, text: string;
  try {
    response = await fetch(`https://api.shop.test/v1${path}`, {
      method,
      headers: { authorization: `Bearer ${process.env["SHOP_API_KEY"]}`, "content-type": "application/json" },
      body: body ? JSON.stringify(body) : null,
      signal: AbortSignal.any([signal, timeout]),
    });
    text = await response.text();
  } catch (error) {
    signal.throwIfAborted();
    // Reading timeout here also keeps it alive: AbortSignal.any holds its sources weakly.
    throw networkError(timeout.aborted ? timeout.reason : error);
  }
  return checkedBody(response, text);
}

/** Retries what is safe to retry, at most 4 attempts, and begins none after 30 s. */
export async function request(signal: AbortSignal, method: string, path: string, body?: object): Promise<string> {
  const deadline = Date.now() + 30_000;
  for (let attempt = 0; ; attempt++) {
    try {
      return await send(signal, method, path, body);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const { transient, inDoubt, waitMs = 0 } = error.facts;
      if (inDoubt && method !== "GET") {
        throw new ApiError("OUTCOME_UNKNOWN", `The write may have happened: check first. ${error.message}`);
      }
      const pauseMs = Math.max(waitMs, 500 * 2 ** attempt * (0.5 + Math.random()));
      if (!transient || attempt === 3 || Date.now() + pauseMs > deadline) throw error;
      console.error(`Retrying after ${error.message}`); // stdout is for MCP alone
      await sleep(pauseMs, undefined, { signal }); // a cancelled call ends here
    }
  }
}
