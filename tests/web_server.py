"""A web server on loopback that keeps what it receives, and answers as a test tells it to."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def answer(status=200, body="", *headers):
    data = body if isinstance(body, bytes) else body.encode()
    lines = [f"HTTP/1.1 {status} X", f"Content-Length: {len(data)}", *headers, "", ""]
    return "\r\n".join(lines).encode() + data


class _Handler(BaseHTTPRequestHandler):
    def receive(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        got = SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body)
        self.server.received.append(got)
        with suppress(OSError):
            for piece in self.server.respond(got):
                self.wfile.write(piece)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = receive


@contextmanager
def web_server(tls=None):
    """Set `respond` to a function that gives the pieces of the answer's bytes."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.received, server.respond = [], lambda _: [answer()]
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.ended = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()
