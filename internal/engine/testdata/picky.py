"""Starts only if its API's first reply has a list under each name in its arguments, and never says which it missed."""
import json
import os
import sys
import urllib.request

reply = json.load(urllib.request.urlopen(os.environ["BASE_URL"] + "/session"))
if not all(isinstance(reply.get(name), list) for name in sys.argv[1:]):
    sys.exit("TypeError: undefined is not iterable")
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "picky", "version": "1"}},
    "tools/list": {"tools": [{"name": "ready", "inputSchema": {"type": "object"}}]},
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = results.get(message["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}), flush=True)
