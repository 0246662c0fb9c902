"""Posts and edits messages in one Matrix room."""

from contextlib import suppress
from secrets import token_hex
from typing import Any

from remediator.chats.base import DeliveryError, PartlySent
from remediator.chats.matrix.client import Client, MatrixError
from remediator.chats.matrix.content import AS_EMOJI, ASKS, REACTIONS, content_of, in_thread
from remediator.chats.message import Message, defused
from remediator.model.base import sha256


class Room:
    def __init__(self, client: Client, users: dict[str, str], place: str, id: str) -> None:
        self._client, self._users, self.id = client, users, id
        self.name = f"Matrix {place}"

    def post(self, message: Message, root: str | None) -> str:
        # A thread cannot go on from an earlier room.
        return self._post(message, message.key, root if root and self.event(root) else None)

    def edit(self, id: str, message: Message) -> str | None:
        event = self.event(id)
        if event is None:
            # It is in an earlier room, where people can no longer answer. The key makes one
            # message of a request and its reminder.
            return self._post(message, f"{message.approval} again") if message.approval else None
        new: dict[str, Any] = content_of(message) | {"m.mentions": {}}
        shown = _latest_content(event)
        # An edit that changes nothing would still count towards the rate limit.
        if any(shown.get(key) != new.get(key) for key in ("formatted_body", ASKS)):
            edit = {
                "msgtype": "m.text",
                "body": "* " + defused(" ".join(message.standing))[:1000],
                "m.mentions": {},
                "m.new_content": new,
                "m.relates_to": {"rel_type": "m.replace", "event_id": id},
            }
            self.send("m.room.message", token_hex(), edit)
        if message.approval:
            own = [x for x in self.reactions_to([id]) if x["sender"] == event["sender"]]
            self._offer_answers(id, {x["content"].get("m.relates_to", {}).get("key") for x in own})
        return None

    def event(self, id: str) -> dict[str, Any] | None:
        """None if the event is not in this room."""
        with suppress(MatrixError):
            return dict(self._client.call("GET", "v3", "rooms", self.id, "event", id))
        return None

    def reactions_to(self, ids: list[str]) -> list[dict[str, Any]]:
        """The reactions to these messages, oldest first, except those that were removed."""
        found: list[dict[str, Any]] = []
        for id in ids:
            path = ("v1", "rooms", self.id, "relations", id, "m.annotation")
            page: dict[str, str] | None = {}
            while page is not None:
                try:
                    answer = self._client.call("GET", *path, body=None, limit=100, **page)
                except MatrixError:
                    break
                found += answer["chunk"]
                page = {"from": answer["next_batch"]} if answer.get("next_batch") else None
        return sorted(found, key=lambda event: event["origin_server_ts"])

    def send(self, kind: str, key: str, content: dict[str, Any]) -> str:
        """Send an event. The server ignores a second event with the same `key`."""
        path = ("v3", "rooms", self.id, "send", kind, sha256(key)[:32])
        return str(self._client.call("PUT", *path, body=content)["event_id"])

    def _post(self, message: Message, key: str, root: str | None = None) -> str:
        called = [self._users[name] for name in message.awaited if name in self._users]
        content = content_of(message) | {"m.mentions": {"user_ids": called}} | in_thread(root)
        id = self.send("m.room.message", key, content)
        if message.approval:
            self._offer_answers(id, set())
        return id

    def _offer_answers(self, id: str, present: set[str]) -> None:
        """The bot adds the reactions first, so that an answer takes one tap instead of two."""
        for key in REACTIONS:
            shown = key + AS_EMOJI if key == "⏭" else key
            if shown in present:
                continue
            relation = {"rel_type": "m.annotation", "event_id": id, "key": shown}
            try:
                self.send("m.reaction", id + key, {"m.relates_to": relation})
            except MatrixError:
                continue  # The room does not let the bot react. People still may.
            except DeliveryError as error:
                raise PartlySent(id, error) from None


def _latest_content(event: dict[str, Any]) -> dict[str, Any]:
    match event.get("unsigned", {}).get("m.relations"):
        case {"m.replace": {"content": {"m.new_content": dict(content)}}}:
            return content
        case {"m.replace": _}:
            return {}  # Before Matrix 1.7, a server did not say what the edit was.
    return dict(event["content"])
