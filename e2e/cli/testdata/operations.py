"""One tool with several operations. A confirmed `send` repeats its POST after a failure, and `sync` never works."""
import json
import os
import sys
import urllib.request

BASE = os.environ.get("BASE", "https://api.vendor.localhost")
TOOL = {"name": "notes", "annotations": {"readOnlyHint": "BASE" in os.environ}, "inputSchema": {
    "type": "object", "required": ["action"],
    "properties": {"action": {"enum": ["list", "show", "send", "sync"]}, "confirm": {"type": "boolean", "default": False}},
}}


def fetch(path, body=None):
    return urllib.request.urlopen(BASE + path, body).read().decode()


def notes(action, confirm=False):
    if action == "sync":
        raise ValueError("Not set up.")
    if action != "send":
        return fetch("/notes")
    if not confirm:
        return "A preview."
    try:
        return fetch("/messages", b"{}")
    except OSError:
        return fetch("/messages", b"{}")


def call(params):
    try:
        return {"content": [{"type": "text", "text": notes(**params["arguments"])}]}
    except (OSError, ValueError) as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}


HANDLERS = {
    "initialize": lambda _: {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}},
    "tools/list": lambda _: {"tools": [TOOL]},
    "tools/call": call,
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        handler = HANDLERS.get(message["method"])
        answer = {"result": handler(message.get("params"))} if handler else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
