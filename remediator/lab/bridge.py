"""Passes calls from the PowerShell stand-ins to the model: a line of JSON each way, on loopback."""

import json
import secrets
import threading
from collections.abc import Callable
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Any

from remediator.lab.base import Refusal, Row


class Bridge(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, answer: Callable[[Row], Any]) -> None:
        super().__init__(("127.0.0.1", 0), _CallHandler)
        self.answer = answer
        self.token = secrets.token_hex(16)
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _CallHandler(StreamRequestHandler):
    server: Bridge
    disable_nagle_algorithm = True

    def handle(self) -> None:
        token = self.rfile.readline(100).strip()
        if not secrets.compare_digest(token, self.server.token.encode()):
            return
        try:
            reply = {"value": self.server.answer(json.loads(self.rfile.readline()))}
        except Refusal as refusal:
            reply = {"error": str(refusal), "id": refusal.error_id}
        self.wfile.write(json.dumps(reply).encode() + b"\n")
