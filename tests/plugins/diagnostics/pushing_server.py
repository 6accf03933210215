"""A language server that only pushes. Each line with BAD is an error, and some words make it misbehave."""

import json
import os
import sys
import time


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def publish(document, text, version):
    found = [
        {"range": {"start": {"line": number, "character": 0}}, "message": line, "severity": 2 if "mild" in line else 1}
        for number, line in enumerate(text.split("\n"))
        if "BAD" in line
    ]
    params = {"uri": document["uri"], "version": version, "diagnostics": found}
    send(method="textDocument/publishDiagnostics", params=params)


while header := sys.stdin.buffer.readline():
    while sys.stdin.buffer.readline().strip():
        pass
    message = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
    params = message.get("params")
    if message.get("method") == "initialize":
        while os.path.exists("hold"):
            time.sleep(0.01)
        send(id=message["id"], result={"capabilities": {"textDocumentSync": 1}})
    elif message.get("method") in ("textDocument/didOpen", "textDocument/didChange"):
        document = params["textDocument"]
        text = params.get("contentChanges", [document])[0]["text"]
        while "SLOW" in text and os.path.exists("hold"):
            time.sleep(0.01)
        if "CRASH" in text:
            sys.exit("out of cheese")
        if "ESCAPE" in text:
            try:
                open(os.path.expanduser("~/escaped"), "w").close()
            except OSError:
                text = "BAD: could not write"
        publish(document, text, document["version"])
        publish(document, "BAD: about an earlier version", document["version"] - 1)
