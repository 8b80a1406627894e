"""Dies in the call whose number is its first argument, or two seconds after that call if the second is "after"."""
import json
import os
import sys
import threading

results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "mortal", "version": "1"}},
    "tools/list": {"tools": [{"name": "count", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "counted"}]},
}
calls = 0
for message in map(json.loads, sys.stdin):
    if message["method"] == "tools/call":
        calls += 1
        if calls == int(sys.argv[1]) and sys.argv[2] == "after":
            threading.Timer(2, os._exit, [3]).start()
        elif calls == int(sys.argv[1]):
            os._exit(3)
    if "id" in message:
        result = results.get(message["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}), flush=True)
