"""An MCP server with many tools. Its first argument picks a way to behave."""
import contextlib
import json
import socket
import sys
import threading
import time
import urllib.error
import urllib.request

MODE = sys.argv[1]
NOUNS = "apples boats cars dogs eggs flags goats hats inks jars kites lamps maps nails".split()
LOCK = threading.Lock()
STATE = {"failures": 0, "greeted": False}


def send(**message):
    with LOCK:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def fetch(path, data=None, timeout=None):
    with urllib.request.urlopen("http://api.vendor.test/" + path, data, timeout) as response:
        return response.read().decode()


def resend_after_timeout(noun):
    try:
        return fetch(noun, b"{}", timeout=3)
    except TimeoutError:
        if MODE == "breaker" and STATE["failures"] > 0:
            raise
        return fetch(noun, b"{}")


def increment(noun):
    with socket.create_connection(("store.test", 6379)) as store:
        store.sendall(f"INCR {noun}\r\n".encode())
        return store.recv(100).decode()


def create(noun):
    if MODE == "increments-again":
        with contextlib.suppress(OSError):
            if reply := increment(noun):
                return reply
        return increment(noun)
    if MODE == "breaker" and STATE["failures"] > 0:
        raise OSError("circuit open")
    if MODE in ("one-resends", "breaker", "serial") and noun == "maps":
        return resend_after_timeout(noun)
    if MODE == "first-call-noise" and not STATE["greeted"]:
        STATE["greeted"] = True
        print("loading the client", flush=True)
    if MODE == "opens-session" and not STATE["greeted"]:
        STATE["greeted"] = True
        with contextlib.suppress(OSError):
            urllib.request.urlopen("http://stats.test/sessions", b"{}").close()
    if MODE == "reads-twice":  # the first time without waiting
        threading.Thread(target=fetch, args=(noun,), daemon=True).start()
        time.sleep(0.5)
        fetch(noun)
    if MODE == "picky" and "ticket" not in json.loads(fetch(noun)):
        raise ValueError("Cannot read properties of undefined (reading 'ticket')")
    if MODE == "never-content" and noun == "apples":
        fetch(noun)
        busy_until = time.process_time() + 0.2  # a sleep would cost no real time
        while time.process_time() < busy_until:
            pass
        raise ValueError("no good")
    try:
        return fetch(noun, b"{}", timeout=2 if MODE in ("gives-up", "breaker") else None)
    except TimeoutError:
        STATE["failures"] += 1
        raise
    except urllib.error.HTTPError:
        if MODE == "swallows":
            return "done"
        raise


def answer(message):
    try:
        text, failed = create(message["params"]["name"].removeprefix("create_")), False
    except Exception as error:
        text, failed = f"The request failed: {error}", True
    send(id=message["id"], result={"content": [{"type": "text", "text": text}], "isError": failed})


if MODE == "banner":
    print("starting", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    method = message.get("method")
    if method == "initialize":
        info = {"name": "many-tools", "version": "1"}
        send(id=message["id"], result={"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": info})
    elif method == "tools/list":
        send(id=message["id"], result={"tools": [{"name": "create_" + noun, "inputSchema": {"type": "object"}} for noun in NOUNS]})
    elif method == "tools/call" and MODE == "serial":
        answer(message)
    elif method == "tools/call":
        threading.Thread(target=answer, args=(message,), daemon=True).start()
    elif "id" in message:
        send(id=message["id"], error={"code": -32601, "message": "no such method"})
