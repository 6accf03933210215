"""An MCP server that needs a sign-in, with its own authorization server, on loopback."""

import base64
import hashlib
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit


class GuardedServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/mcp"
        self.registers = self.user_agrees = True
        self.lifetime = 3600
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.log = []  # the grant types and other steps, in order
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=None, **headers):
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        if url.path == "/about":
            about = {"resource": server.url, "authorization_servers": [server.origin], "scopes_supported": ["read"]}
            self.reply(200, about)
        elif url.path == "/.well-known/oauth-authorization-server":
            steps = ["authorization", "token", "revocation", *(["registration"] if server.registers else [])]
            endpoints = {f"{step}_endpoint": f"{server.origin}/{step}" for step in steps}
            abilities = {"code_challenge_methods_supported": ["S256"], "response_types_supported": ["code"]}
            methods = {"token_endpoint_auth_methods_supported": ["none", "client_secret_post"]}
            self.reply(200, {"issuer": server.origin, **endpoints, **abilities, **methods})
        elif url.path == "/authorization":
            self.authorize(dict(parse_qsl(url.query)))
        else:
            self.reply(405 if url.path == "/mcp" else 404)

    def authorize(self, asked):
        server = self.server
        server.log.append("authorization")
        assert asked["redirect_uri"] in server.clients[asked["client_id"]]["redirect_uris"]
        assert (asked["code_challenge_method"], asked["resource"]) == ("S256", server.url)
        server.codes[code := secrets.token_hex()] = asked
        answer = {"code": code} if server.user_agrees else {"error": "access_denied"}
        self.reply(302, Location=f"{asked['redirect_uri']}?{urlencode({**answer, 'state': asked['state']})}")

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/registration":
            server.log.append("registration")
            server.clients[client := secrets.token_hex()] = json.loads(body)
            self.reply(201, {"client_id": client, **json.loads(body)})
        elif self.path == "/token":
            self.give_tokens(dict(parse_qsl(body)))
        elif self.path == "/revocation":
            server.log.append("revocation")
            self.reply(200)
        else:
            self.serve_mcp(json.loads(body))

    def give_tokens(self, form):
        server = self.server
        server.log.append(form["grant_type"])
        if form["grant_type"] == "refresh_token":
            scope = server.refresh.pop(form["refresh_token"], None)  # each works once
        else:
            asked = server.codes.pop(form["code"])
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
            scope = asked["scope"] if proof.decode() == asked["code_challenge"] else None
        if not scope or form.get("client_secret") != server.clients[form["client_id"]].get("client_secret"):
            return self.reply(400, {"error": "invalid_grant"})
        access, refresh = secrets.token_hex(), secrets.token_hex()
        server.access[access] = server.refresh[refresh] = scope
        tokens = {"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "scope": scope}
        return self.reply(200, {**tokens, "expires_in": server.lifetime})

    def serve_mcp(self, message):
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in self.server.access:
            self.server.log.append("refusal")
            return self.reply(401, WWW_Authenticate=f'Bearer resource_metadata="{self.server.origin}/about"')
        if message.get("params", {}).get("name") == "erase" and "write" not in self.server.access[token]:
            return self.reply(403, WWW_Authenticate='Bearer error="insufficient_scope", scope="write"')
        if "id" not in message:
            return self.reply(202)
        results = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "guarded", "version": "1"},
            },
            "tools/list": {
                "tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ("whoami", "erase")]
            },
            "tools/call": {"content": [{"type": "text", "text": f"You are {token}"}]},
        }
        known = message["method"] in results
        answer = {"result": results[message["method"]]} if known else {"error": {"code": -32601, "message": "Unknown"}}
        return self.reply(200, {"jsonrpc": "2.0", "id": message["id"], **answer})
