"""What the stand-ins for outside services share: a JSON server on loopback that can misbehave."""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Service:
    """Override `respond` to return a status and a JSON value.

    Each entry of `faults` is used up by one request, and `fault` then holds for all the others:

    - A status, or a status and headers, is the answer, and the request has no effect.
    - "lose" carries the request out, and then drops the connection.
    - "hang" never answers, and "trickle" answers a byte at a time for ever.
    - A function of the request returns one of these, or None for no fault.
    """

    def __init__(self):
        self.requests, self.faults, self.fault = [], deque(), None
        self._ended, self._lock = threading.Event(), threading.RLock()
        service = self

        class Handler(BaseHTTPRequestHandler):
            def receive(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                with suppress(OSError):
                    service._serve(self, Request(self.command, self.path, self.headers, body))

            do_GET = do_POST = do_PUT = do_PATCH = receive

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}"

    def respond(self, request):
        return 200, {}

    def _serve(self, handler, request):
        with self._lock:
            self.requests.append(request)
            fault = self.faults.popleft() if self.faults else self.fault
            fault = fault(request) if callable(fault) else fault
            if fault in (None, "lose"):
                status, content = self.respond(request)
        headers = {}
        match fault:
            case "lose":
                return
            case "hang":
                self._ended.wait()
                return
            case "trickle":
                handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while not self._ended.wait(0.1):
                    handler.wfile.write(b"x")
                return
            case int(status):
                content = {}
            case (status, headers):
                content = {}
        data = json.dumps(content).encode()
        handler.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (usual | headers).items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(data)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self._server.shutdown()
        self._server.server_close()
