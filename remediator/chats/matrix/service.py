"""Matrix. Approvers answer with reactions, which are long-polled so that no port is opened."""

import html
import json
from contextlib import suppress
from secrets import token_hex
from typing import Any
from urllib.parse import quote

import requests

from remediator.chats.base import TIMEOUT, DeliveryError, Inbox
from remediator.chats.matrix import MatrixBot
from remediator.chats.message import Message, defused, fitted, paragraphs
from remediator.model.base import sha256
from remediator.model.notices import Choice

# An event may be 65,536 bytes, and an edit holds the message in text and in HTML.
LIMIT = 30_000
POLL = 20
# A request carries its approval's id, so that a reaction to it needs no stored state.
ASKS = "remediator.approval"
REACTIONS: dict[str, Choice] = {"✅": "approve", "⏭": "skip", "❌": "deny"}
_AS_EMOJI = "\N{VARIATION SELECTOR-16}"
_HOW = f"Tap ✅ to approve, ⏭{_AS_EMOJI} to skip or ❌ to deny."
_ADVICE = {
    "M_UNKNOWN_TOKEN": "check `token`",
    "M_FORBIDDEN": "invite the bot to the room, and let it post",
    "M_NOT_FOUND": "check the room's address",
}


class MatrixError(DeliveryError):
    """The server understood the request and refused it, so a retry would not help."""


class Service:
    def __init__(self, login: MatrixBot, members: dict[str, str]) -> None:
        self._base = login.homeserver.rstrip("/")
        self._token = login.token.reveal()
        self.users = members

    def channel(self, place: str) -> "Room":
        return Room(self, place)

    def try_listening(self) -> None:
        self._sync([], None)

    def listen(self, inbox: Inbox) -> None:
        me = self.call("GET", "v3", "account", "whoami")["user_id"]
        since, rooms = None, dict[str, Room]()
        while not inbox.stopping.is_set():
            # A room that cannot be joined yet must not block the answers from other rooms.
            for place in set(inbox.places) - {room.place for room in rooms.values()}:
                with suppress(MatrixError):
                    room = Room(self, place)
                    rooms[room.id], since = room, None
            news = self._sync(list(rooms), since)
            inbox.connected()
            for id, room in rooms.items():
                timeline = news.get("rooms", {}).get("join", {}).get(id, {}).get("timeline", {})
                events = timeline.get("events", [])
                if since is None or timeline.get("limited"):
                    missed = room.reactions_to(inbox.recent_requests(room.place))
                    events = missed + (events if since else [])
                for event in events:
                    room.count(inbox, event, me)
            since = news["next_batch"]

    def call(self, method: str, *path: str, body: Any = None, **query: Any) -> Any:
        url = "/".join([self._base, "_matrix/client", *(quote(part, safe="") for part in path)])
        try:
            response = requests.request(
                method,
                url,
                params=query,
                json=body,
                headers={"Authorization": f"Bearer {self._token}"},
                timeout=TIMEOUT + query.get("timeout", 0) / 1000,
            )
            answer = response.json()
        except requests.JSONDecodeError:
            raise DeliveryError(f"no Matrix server answers at {self._base}") from None
        except requests.RequestException:
            raise DeliveryError(f"{self._base} could not be reached") from None
        if response.ok:
            return answer
        code = str(answer.get("errcode", response.status_code))[:60]
        said = f"Matrix says {code}{f': {_ADVICE[code]}' if code in _ADVICE else ''}"
        if response.status_code in (400, 403, 404):
            raise MatrixError(said)
        raise DeliveryError(said, answer.get("retry_after_ms", 0) / 1000)

    def _sync(self, rooms: list[str], since: str | None) -> Any:
        nothing: dict[str, list[str]] = {"types": []}
        reactions = {"types": ["m.reaction"], "limit": 100}
        room = {"rooms": rooms, "timeline": reactions}
        room |= dict.fromkeys(("state", "ephemeral", "account_data"), nothing)
        wanted = json.dumps({"room": room, "presence": nothing, "account_data": nothing})
        wait = POLL * 1000 if since else 0
        return self.call("GET", "v3", "sync", filter=wanted, since=since, timeout=wait)


class Room:
    def __init__(self, service: Service, place: str) -> None:
        self._service, self.place = service, place
        self.name = f"Matrix {place}"
        id = place
        if place.startswith("#"):
            id = service.call("GET", "v3", "directory", "room", place)["room_id"]
        if id not in service.call("GET", "v3", "joined_rooms")["joined_rooms"]:
            service.call("POST", "v3", "join", place, body={})
        self.id: str = id

    def post(self, message: Message, root: str | None) -> str:
        called = [self._service.users[x] for x in message.awaited if x in self._service.users]
        content = _content(message) | {"m.mentions": {"user_ids": called}} | _in_thread(root)
        id = self._send("m.room.message", message.key, content)
        # The bot adds the reactions first, so that an answer takes one tap instead of two.
        with suppress(DeliveryError):
            for key in REACTIONS if message.approval else ():
                shown = key + _AS_EMOJI if key == "⏭" else key
                relation = {"rel_type": "m.annotation", "event_id": id, "key": shown}
                self._send("m.reaction", id + key, {"m.relates_to": relation})
        return id

    def edit(self, id: str, message: Message) -> None:
        new: dict[str, Any] = _content(message) | {"m.mentions": {}}
        edit = {
            "msgtype": "m.text",
            "body": "* " + defused(" ".join(message.standing))[:1000],
            "m.mentions": {},
            "m.new_content": new,
            "m.relates_to": {"rel_type": "m.replace", "event_id": id},
        }
        self._send("m.room.message", token_hex(), edit)

    def reactions_to(self, ids: list[str]) -> list[dict[str, Any]]:
        """The reactions to these messages, oldest first, except those that were removed."""
        found: list[dict[str, Any]] = []
        for id in ids:
            path = ("v1", "rooms", self.id, "relations", id, "m.annotation")
            page: dict[str, str] | None = {}
            while page is not None:
                try:
                    answer = self._service.call("GET", *path, body=None, limit=100, **page)
                except MatrixError:
                    break
                found += answer["chunk"]
                page = {"from": answer["next_batch"]} if answer.get("next_batch") else None
        return sorted(found, key=lambda event: event["origin_server_ts"])

    def count(self, inbox: Inbox, event: dict[str, Any], me: str) -> None:
        """Count a reaction as an answer. It is validated, since anyone can send anything."""
        match event:
            case {
                "type": "m.reaction",
                "sender": str(sender),
                "content": {"m.relates_to": {"event_id": str(target), "key": str(key)}},
            } if sender != me and key.rstrip(_AS_EMOJI) in REACTIONS:
                choice = REACTIONS[key.rstrip(_AS_EMOJI)]
            case _:
                return
        try:
            request = self._service.call("GET", "v3", "rooms", self.id, "event", target)
        except MatrixError:
            return
        if request["sender"] != me or ASKS not in request["content"]:
            return
        reply = inbox.answer(event["event_id"], sender, request["content"][ASKS], choice)
        # A counted answer needs no reply, because the request is edited to show it.
        if reply and not reply.counted:
            root = request["content"].get("m.relates_to", {}).get("event_id", target)
            content = {
                "msgtype": "m.text",
                "body": f"{sender}: {defused(reply.text)}",
                "m.mentions": {"user_ids": [sender]},
            }
            with suppress(DeliveryError):
                self._send("m.room.message", event["event_id"], content | _in_thread(root))

    def _send(self, kind: str, key: str, content: dict[str, Any]) -> str:
        """Send an event. The server ignores a second event with the same `key`."""
        path = ("v3", "rooms", self.id, "send", kind, sha256(key)[:32])
        return str(self._service.call("PUT", *path, body=content)["event_id"])


def _in_thread(root: str | None) -> dict[str, Any]:
    fallback = {"is_falling_back": True, "m.in_reply_to": {"event_id": root}}
    return {"m.relates_to": {"rel_type": "m.thread", "event_id": root} | fallback} if root else {}


def _content(message: Message) -> dict[str, Any]:
    return _render(fitted(message, lambda version: json.dumps(_render(version)), LIMIT))


def _render(message: Message) -> dict[str, Any]:
    def marked(lines: list[str], tag: str = "span") -> list[str]:
        text = html.escape(defused("\n".join(lines))).replace("\n", "<br>")
        return [f"<{tag}>{text}</{tag}>"] if lines else []

    how = [_HOW] if message.approval else []
    link, rest = message.link, message.background + message.fine_print
    standing = marked(message.standing, "span" if message.approval else "b")
    parts = [
        marked([message.title], "b") + marked(message.lines),
        marked(message.plan[:1], "b") + marked(message.plan[1:]),
        standing + how + ([f'<a href="{html.escape(link)}">Details</a>'] if link else []),
    ]
    # Reactions show below a message, so the evidence is folded to keep them near the plan.
    more = "".join(marked(message.evidence + message.fine_print))
    folded = f"<details><summary>Evidence</summary>{more}</details>" if rest else ""
    text = paragraphs([message.title, *message.lines], message.plan, message.standing + how, rest)
    return {
        "msgtype": "m.text",
        "body": defused(text) + (f"\n\nDetails: {link}" if link else ""),
        "format": "org.matrix.custom.html",
        "formatted_body": "".join(f"<p>{'<br>'.join(x)}</p>" for x in parts if x) + folded,
        **({ASKS: message.approval} if message.approval else {}),
    }
