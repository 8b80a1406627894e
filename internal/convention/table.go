// Package convention knows what names mean in families of protocols and APIs: which field of a request makes a repeat
// safe, and which verb reads or writes. All of that knowledge is in one table, and none of it is about an MCP server.
package convention

// meaning is what a name says about its request.
type meaning int

const (
	// key names an idempotency key.
	key meaning = iota + 1
	// ignoredKey is named like a key, but the API does not look at it.
	ignoredKey
	// ambiguous is a key in some APIs, and a label or a record's id in others.
	ambiguous
	// trace only helps to find a request in logs.
	trace
	// precondition no longer holds once its request has taken effect.
	precondition
	// condition is a precondition that may still hold afterwards.
	condition

	// reads is a verb that changes nothing.
	reads
	// computes is a verb that usually returns an answer and stores nothing.
	computes
	// overwrites is a verb for a write whose repeat usually leaves the same state.
	overwrites
	// writes is a verb for a write that has its effect again when it is repeated.
	writes
	// sends is a verb for a write that leaves the API, such as a message.
	sends
	// writesOrNoun is a verb for a write, unless another verb shows that it is a noun, as in "post_list".
	writesOrNoun
	// runs is a verb such as "execute", whose effect depends on what is executed.
	runs
	// modifier may come before the verb, as in "BatchGetItem".
	modifier
	// conjunction joins two verbs, as in "get_or_create".
	conjunction
)

// row gives some names a meaning.
type row struct {
	means meaning
	// names are separated by commas. Letter case and punctuation are ignored. If the row has no family, the name of a
	// key, an ambiguous field or a trace id also matches after a vendor's prefix. If several names match a field, the
	// longest wins, and then the later row.
	names string
	// family, in and value narrow the row to some requests, to one part of them, and to values that match a pattern.
	family family
	in     place
	value  string
	source string
}

const (
	botocore = "botocore's service models"
	aUUID    = `^(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$`
)

// UploadOffset is the one precondition whose breach is answered with 409, and not with 412.
const UploadOffset = "Upload-Offset"

var table = []row{
	{means: key, names: "idempotency key", source: "The IETF draft on the Idempotency-Key header; Stripe, Square and others"},
	{means: key, names: "idempotency id, idempotency token, idempotence key", source: "Finix, AWS and YooKassa, on idempotent requests"},
	{means: key, names: "idempotent key", source: "Shopify's GraphQL directive @idempotent(key:)"},
	{means: key, names: "repeatability request id", source: "OASIS Repeatable Requests, as Azure uses it"},
	{means: key, names: "paypal request id, line retry key", in: header, source: "PayPal on idempotency; LINE on retrying requests"},
	{means: key, names: "deduplication id, deduplication key, dedup id, dedup key, dedupe id, dedupe key", source: "Amazon SQS and SNS; PagerDuty's Events API"},
	{means: key, names: "client token, client request token", in: parameter, source: botocore + ", members with idempotencyToken"},
	{means: key, names: "amz client token, amzn client token", in: header, source: botocore + ", members with idempotencyToken"},

	{means: ambiguous, names: "request id, request key, request token", source: "Todoist's X-Request-Id is a key, and nginx's is a label for logs"},
	{means: ambiguous, names: "client token", in: header, source: "A key at AWS, and a credential in Z-API"},
	{means: ambiguous, names: "nonce", source: "Discord removes duplicates by it if enforce_nonce is set; OAuth 1.0 signs with it"},
	{means: ambiguous, names: "transaction id, txn id", source: "Microsoft Graph's events and Matrix remove duplicates by it; payment APIs name a record with it"},
	{means: ambiguous, names: "client mutation id", source: "Relay's input objects, where the API decides what it does"},

	{means: key, family: aws, names: "client token, x client token", source: botocore + ", members with idempotencyToken"},
	{means: key, family: aws, names: "request id, operation id", in: parameter, value: aUUID, source: botocore + ", members with idempotencyToken"},
	{
		means: key, family: aws, in: parameter, source: botocore + ", members with idempotencyToken or documented as such",
		names: "creator request id, updater request id, unique request token, caller reference, creation token, " +
			"provision token, update token, terminate token, execute token",
	},
	{means: ignoredKey, family: aws, names: "idempotency key, x idempotency key", in: header, source: botocore + ", none of which has that header"},
	{means: key, family: google, names: "request id", in: parameter, value: aUUID, source: "Google AIP-155"},

	{means: trace, names: "traceparent, tracestate, trace id, span id, baggage", source: "W3C Trace Context and Baggage; OpenTelemetry"},
	{means: trace, names: "correlation id, correlation request id", source: "Azure's x-ms-correlation-request-id, and message brokers"},
	{means: trace, names: "client request id", in: header, source: "Azure's x-ms-client-request-id"},
	{means: trace, names: "session id", source: "OpenTelemetry's session.id"},
	{means: trace, family: jsonRPC, names: "id", in: envelope, source: "JSON-RPC 2.0, section 4"},

	{means: condition, names: "if match, if none match", source: "RFC 9110, section 13.1"},
	{means: precondition, names: "if match", value: `^[^*]`, source: "RFC 9110, section 13.1.1"},
	{means: precondition, names: "if none match", value: `^\*$`, source: "RFC 9110, section 13.1.2"},
	{means: precondition, names: "if unmodified since", source: "RFC 9110, section 13.1.4"},
	{
		means: precondition, source: "Google Cloud Storage, on request preconditions",
		names: "if generation match, if metageneration match, x goog if generation match, x goog if metageneration match",
	},
	{means: precondition, family: google, names: "etag", in: parameter, source: "Google AIP-154"},
	{means: precondition, names: UploadOffset, in: header, source: "The tus protocol 1.0.0, on PATCH"},
	{means: precondition, names: "if seq no", source: "Elasticsearch, on optimistic concurrency control"},
	{means: precondition, names: "expected version, expected revision id, expected head oid", source: botocore + "; GitHub's createCommitOnBranch"},
	{means: condition, family: aws, names: "condition expression", source: "DynamoDB, on condition expressions"},
	{means: precondition, family: aws, names: "condition expression", value: `^\s*attribute_not_exists\s*\([^()]*\)\s*$`, source: "DynamoDB, on conditional puts"},

	{means: reads, names: "get, list, search, query, find, read, describe, fetch, retrieve, lookup", source: "Google AIP-131 and AIP-132; " + botocore},
	{means: reads, family: rpc, names: "scan, count, select, head, is", source: botocore},
	{means: reads, family: rpc, names: "run query, run aggregation query, run report, run reports, run pivot report, run realtime report", source: "Firestore; the Google Analytics Data API"},
	{means: reads, family: rpc, names: "eth call, eth estimate gas, eth block number, eth chain id, eth gas price", source: "Ethereum's JSON-RPC API"},
	{means: computes, family: rpc, names: "history, info, replies, status", source: "Slack's Web API"},
	{
		means: computes, source: botocore,
		names: "analyze, calculate, check, classify, compare, convert, count, decrypt, detect, encrypt, estimate, evaluate, filter, " +
			"predict, preview, recognize, scan, simulate, suggest, test, translate, validate, verify",
	},
	{means: computes, names: "completions, embeddings, moderations", source: "The OpenAI API, which many others copy"},
	{
		means: overwrites, source: "Google AIP-134 and AIP-135; " + botocore,
		names: "put, set, update, modify, patch, edit, replace, upsert, save, mark, rename, delete, remove, cancel, stop, terminate, revoke, " +
			"enable, disable, activate, deactivate, associate, disassociate, attach, detach, untag, deregister, unsubscribe",
	},
	{
		means: writes, source: "Google AIP-133; " + botocore,
		names: "create, add, insert, append, submit, publish, register, invite, subscribe, assign, approve, accept, reject, allocate, " +
			"provision, initiate, restore, reboot, restart, rotate, move, clone, duplicate, increment, decrement, increase, decrease, enqueue",
	},
	{means: writes, names: "put record, put records, put events, put log events, put metric data", source: "Kinesis, Firehose, EventBridge and CloudWatch, where Put appends"},
	{means: writes, names: "buy, sell, pay, withdraw", source: "Payment and trading APIs"},
	{means: sends, names: "send, resend, notify", source: botocore + "; Telegram's Bot API, which takes every method by GET too"},
	{
		means: writesOrNoun, source: botocore + "; the paths of Stripe's and GitHub's APIs",
		names: "post, write, start, upload, import, copy, merge, tag, reset, purchase, transfer, schedule, deploy, launch, trigger, dispatch, " +
			"charge, capture, refund, deposit, checkout, order, place, book, reserve, comment, reply, share, fork, push, commit, login",
	},
	{means: runs, names: "run, execute, invoke", source: botocore},
	{means: modifier, names: "batch, bulk, admin, transact", source: "Google AIP-231; " + botocore},
	{means: conjunction, names: "and, or, then", source: "MongoDB's findAndModify; Django's get_or_create"},
}
