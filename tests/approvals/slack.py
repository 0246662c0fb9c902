"""Slack on loopback, from docs.slack.dev: Socket Mode, the chat methods and Block Kit's limits."""

import itertools
import json
import socket
import threading
from contextlib import suppress
from urllib.parse import parse_qs, parse_qsl, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.approvals.support import Receiver
from tests.harness import until

BOT_TOKEN, APP_TOKEN = "xoxb-1-hunter2", "xapp-1-hunter2"
CHANNEL = "C012AB3CD"


class Refused(Exception):
    pass


def need(condition, error="invalid_blocks"):
    if not condition:
        raise Refused(error)


def check_content(arguments):
    need(arguments.get("text"), "no_text")
    need(len(arguments["text"]) <= 4000, "msg_too_long")
    blocks = arguments.get("blocks", [])
    need(len(blocks) <= 50)
    for block in blocks:
        need(block["type"] in ("rich_text", "actions") and block["elements"])
        if block["type"] == "actions":
            ids = [button["action_id"] for button in block["elements"]]
            need(len(set(ids)) == len(ids) <= 25)
            for button in block["elements"]:
                need(button["type"] == "button" and button["text"]["type"] == "plain_text")
                need(len(button["text"]["text"]) <= 75 and len(button.get("url", "")) <= 3000)
                need(button.get("style") in (None, "primary", "danger"))
            continue
        for part in block["elements"]:
            need(part["type"] in ("rich_text_section", "rich_text_quote") and part["elements"])
            for run in part["elements"]:
                need(run.get({"text": "text", "user": "user_id"}.get(run["type"])))


def shown(message):
    """As a reader sees it."""
    lines = []
    for block in message["blocks"]:
        if block["type"] == "actions":
            lines.append(" ".join(f"[{x['text']['text']}]" for x in block["elements"]))
        else:
            runs = [run for part in block["elements"] for run in part["elements"]]
            lines.append("".join(run.get("text") or f"@{run['user_id']}" for run in runs))
    return "\n".join(lines)


class Slack(Receiver):
    def __init__(self):
        super().__init__()
        self.messages, self.ephemeral, self.acknowledged, self.sockets = [], [], set(), []
        self.down, self.limited = False, 0
        self._numbers, self._tickets = itertools.count(1), set()
        self._sockets = serve(self._serve, "127.0.0.1", 0)

    @property
    def settings(self):
        tokens = {"bot_token": BOT_TOKEN, "app_token": APP_TOKEN}
        return tokens | {"api_url": f"http://{self.host}/api"}

    def respond(self, post):
        method = post.path.removeprefix("/api/")
        is_json = post.body and "json" in post.headers.get("Content-Type", "")
        arguments = post.json if is_json else dict(parse_qsl(post.body.decode()))
        token = post.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.limited and method == "chat.postMessage":
            self.limited -= 1
            return 429, {"Retry-After": 30}, {"ok": False, "error": "ratelimited"}
        try:
            need(not self.down, "service_unavailable")
            need(token in (BOT_TOKEN, APP_TOKEN), "invalid_auth")
            for_socket = method == "apps.connections.open"
            need((token == APP_TOKEN) == for_socket, "not_allowed_token_type")
            need(for_socket or arguments["channel"] == CHANNEL, "channel_not_found")
            answer = {"ok": True} | getattr(self, method.replace(".", "_"))(arguments)
        except Refused as refusal:
            answer = {"ok": False, "error": str(refusal)}
        return 200, {}, answer

    def apps_connections_open(self, _):
        self._tickets.add(ticket := str(next(self._numbers)))
        port = self._sockets.socket.getsockname()[1]
        return {"url": f"ws://127.0.0.1:{port}/link/?ticket={ticket}&app_id=A012"}

    def chat_postMessage(self, arguments):
        check_content(arguments)
        message = arguments | {"ts": f"1700000000.{next(self._numbers):06}"}
        self.messages.append(message)
        return {"channel": CHANNEL, "ts": message["ts"], "message": message}

    def chat_update(self, arguments):
        check_content(arguments)
        found = [each for each in self.messages if each["ts"] == arguments["ts"]]
        need(found, "message_not_found")
        found[0].update(text=arguments["text"], blocks=arguments["blocks"])
        return {"channel": CHANNEL, "ts": arguments["ts"]}

    def chat_postEphemeral(self, arguments):
        check_content(arguments)
        self.ephemeral.append((arguments["user"], arguments["text"]))
        return {"message_ts": f"1700000000.{next(self._numbers):06}"}

    def _serve(self, connection):
        self._tickets.remove(parse_qs(urlsplit(connection.request.path).query)["ticket"][0])
        connection.send(json.dumps({"type": "hello", "num_connections": len(self.sockets) + 1}))
        self.sockets.append(connection)
        with suppress(ConnectionClosed):
            for frame in connection:
                self.acknowledged.add(json.loads(frame)["envelope_id"])
        self.sockets.remove(connection)

    def press(self, message, label, member):
        """The payload of a click on the message as it is now. `deliver` sends it."""
        [buttons] = [block for block in message["blocks"] if block["type"] == "actions"]
        [button] = [each for each in buttons["elements"] if each["text"]["text"] == label]
        action = button | {"block_id": "x1", "action_ts": f"1700000001.{next(self._numbers):06}"}
        return {
            "type": "block_actions",
            "user": {"id": member, "username": "postmaster", "team_id": "T012"},
            "container": {"type": "message", "message_ts": message["ts"], "channel_id": CHANNEL},
            "channel": {"id": CHANNEL, "name": "ops"},
            "message": dict(message),
            "actions": [action],
        }

    def deliver(self, payload, socket=-1):
        id = f"envelope-{next(self._numbers)}"
        envelope = {"envelope_id": id, "type": "interactive", "accepts_response_payload": False}
        until(lambda: self.sockets[:])[socket].send(json.dumps(envelope | {"payload": payload}))
        until(lambda: id in self.acknowledged)

    def click(self, message, label, member):
        """Returns what only they are told."""
        told = len(self.ephemeral)
        self.deliver(self.press(message, label, member))
        [(to, text)] = until(lambda: self.ephemeral[told:])
        assert to == member
        return text

    def replace_socket(self, how):
        [old] = until(lambda: self.sockets[:])
        if how == "refresh":
            old.send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))
        else:
            old.socket.shutdown(socket.SHUT_RDWR)
        until(lambda: old not in self.sockets)

    def __enter__(self):
        threading.Thread(target=self._sockets.serve_forever, daemon=True).start()
        return super().__enter__()

    def __exit__(self, *_):
        self._sockets.shutdown()
        super().__exit__()
