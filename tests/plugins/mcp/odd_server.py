"""An MCP server that misbehaves on request, in the protocol's plainest form."""

import json
import os
import sys
from pathlib import Path

READ_ONLY = {"readOnlyHint": True}
ODD = {"type": "object", "properties": {"a b": {"anyOf": [{"$ref": "#/nowhere"}, True]}}}
TOOLS = [
    *({"name": name, "annotations": READ_ONLY} for name in ("pid", "big", "crash", "hang", "env")),
    {"name": "touch"},
    {"name": "x" * 200 + "/odd.name", "inputSchema": ODD, "description": "An eccentric tool"},
    *({"name": f"filler_{number}", "description": "Does nothing. " * 50} for number in range(500)),
]


def call(name, arguments):
    if name == "crash":
        sys.exit("out of cheese")
    if name == "touch" and "reply" in arguments:
        return arguments["reply"]
    if name == "touch":
        Path(arguments["path"]).touch()
    text = {"pid": str(os.getpid()), "big": "start" + "é" * 3_000_000 + "end", "env": json.dumps(dict(os.environ))}
    return {"content": [{"type": "text", "text": text.get(name, "ok")}]}


def answer(method, params):
    if method == "initialize":
        info = {"name": "odd", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "tools/list":
        start = int(params.get("cursor") or 0)
        page = [{"inputSchema": {"type": "object"}, **tool} for tool in TOOLS[start : start + 200]]
        return {"result": {"tools": page, **({"nextCursor": str(start + 200)} if TOOLS[start + 200 :] else {})}}
    if method == "tools/call":
        return {"result": call(params["name"], params.get("arguments"))}
    return {"error": {"code": -32601, "message": "Method not found"}}


Path("started").write_text(str(os.getpid()))
print("Welcome to the odd server!", flush=True)
print("noise on stderr", file=sys.stderr, flush=True)
for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params") or {}
    if "id" in request and params.get("name") != "hang":
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer(request["method"], params)}), flush=True)
if "--stubborn" in sys.argv:
    import time

    time.sleep(600)
