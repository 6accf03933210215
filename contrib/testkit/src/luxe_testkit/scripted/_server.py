"""The HTTP side. A whole response leaves in one write, so the time between requests is the client's."""

import contextlib
import os
import socket
import ssl
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from ._request import Request
from ._steps import Raw


class Server(ThreadingHTTPServer):
    """Serves on loopback, in threads of its own, from creation until `close`."""

    def __init__(self, port: int, answer: Callable[[Request], Raw], tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.answer = answer
        self.connections: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        """Stop listening, and hang up on every connection."""
        # Shutting the listener down wakes the serving thread at once on Linux; elsewhere its next poll does.
        for connection in (self.socket, *self.connections.copy()):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            with contextlib.suppress(ConnectionError, ssl.SSLError):
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            length = int(self.headers.get("Content-Length", 0))
            if len(body := self.rfile.read(length)) < length:
                raise ConnectionResetError("the client left in the middle of its request")
            return body
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        while self.rfile.readline().strip():  # trailers
            pass
        return b"".join(chunks)

    def _serve(self) -> None:
        raw, arrived = self._read_body(), time.monotonic()
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, unquote(url.path), raw, arrived, headers, dict(parse_qsl(url.query)))
        response = self.server.answer(request)
        # Stamped first: the write wakes the client, which may take this thread's core.
        request.answered = time.monotonic()
        self._send(response)

    def _send(self, response: Raw) -> None:
        body = response.body.encode() if isinstance(response.body, str) else response.body
        unfinished = response.drop or response.stall or response.damage
        if isinstance(body, bytes) and not unfinished:
            head = self._head(response, f"Content-Length: {len(body)}")
            self.wfile.write(head if self.command == "HEAD" else head + body)
            return
        self.wfile.write(self._head(response, "Transfer-Encoding: chunked"))
        for chunk in filter(None, [body] if isinstance(body, bytes) else body):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        if response.damage:
            os.write(self.connection.fileno(), b"\x17\x03\x03\x00\x20" + bytes(32))
        if response.stall or response.damage:
            self.rfile.read()
        if unfinished:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def _head(self, response: Raw, framing: str) -> bytes:
        phrase, _ = self.responses.get(response.status, ("Error", ""))
        lines = [f"HTTP/1.1 {response.status} {phrase}", f"Content-Type: {response.content_type}", framing]
        lines += [f"{name}: {value}" for name, value in response.headers.items()]
        return "\r\n".join([*lines, "", ""]).encode()

    do_GET = do_HEAD = do_POST = _serve

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: `ScriptedModel.requests` is the log."""
