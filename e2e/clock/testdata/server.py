"""One tool that places an order. Arguments: the request's timeout in seconds, and a flaw. See clock_test.go."""
import contextlib, json, signal, socket, subprocess, sys, threading, time, urllib.request

TIMEOUT, FLAW = float(sys.argv[1]), sys.argv[2]
writing = threading.Lock()


def post():
    return urllib.request.urlopen("https://api.shop.test/v1/orders", b"{}", timeout=TIMEOUT).read().decode()


def post_quietly():
    with contextlib.suppress(OSError):
        post()


def order():
    if FLAW == "alarm":
        signal.alarm(3600)
    if FLAW == "stops-a-child":
        subprocess.Popen(["/bin/sh", "-c", "kill -STOP $$"])
    try:
        return post()
    except OSError as error:
        if FLAW == "resends" and isinstance(error, socket.timeout):
            time.sleep(60)
            return post()
        if FLAW == "outbox":
            outbox = threading.Timer(60, post_quietly)
            outbox.daemon = True
            outbox.start()
        raise


def answer(frame):
    reply = {"error": {"code": -32601, "message": "No such method"}}
    if frame["method"] == "initialize":
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "shop", "version": "1"}}}
    elif frame["method"] == "tools/list":
        reply = {"result": {"tools": [{"name": "create_order", "inputSchema": {"type": "object"}}]}}
    elif frame["method"] == "tools/call":
        try:
            reply = {"result": {"content": [{"type": "text", "text": order()}]}}
        except Exception as error:
            reply = {"result": {"content": [{"type": "text", "text": repr(error)}], "isError": True}}
    with writing:
        print(json.dumps({"jsonrpc": "2.0", "id": frame["id"], **reply}), flush=True)


for line in sys.stdin:
    if "id" in (frame := json.loads(line)):
        threading.Thread(target=answer, args=[frame], daemon=True).start()
