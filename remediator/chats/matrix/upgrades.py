"""Finds the room that a route means. An upgrade closes a room, and opens another in its place."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from remediator.chats.matrix.client import Client, MatrixError
from remediator.model.text import one_line

TOMBSTONE = "m.room.tombstone"


def rooms_of(client: Client, place: str) -> Iterator[str]:
    """The ID of the room that `place` names, and then of each successor. The bot joins the last.

    A successor counts only if the old room's tombstone names it, and it names the old room too.
    """
    id = place
    if place.startswith("#"):
        id = client.call("GET", "v3", "directory", "room", place)["room_id"]
    yield id
    joined, seen = _joined(client), {id}
    # The bot need not be in a closed room any more, as long as it can read the tombstone.
    if id not in joined and not _replacement(client, id):
        client.call("POST", "v3", "join", place, body={})
    while new := _replacement(client, id):
        if new not in joined and not _replacement(client, new):
            _join_replacement(client, id, new)
        if new in seen or _predecessor(client, new) != id:
            raise MatrixError(
                f"the room is closed, and {one_line(new, 100)}, which it points to, is not its"
                " successor: put the right room in the route"
            )
        seen.add(id := new)
        yield id


def earlier_rooms(client: Client, id: str) -> set[str]:
    """The bot's rooms that were upgraded to room `id`, in one step or several."""
    replacements = {room: _replacement(client, room) for room in _joined(client)}
    found = {id}
    while more := {old for old, new in replacements.items() if new in found} - found:
        found |= more
    return found - {id}


def _join_replacement(client: Client, old: str, new: str) -> None:
    # The bot's server may not know the new room. That of whoever upgraded the room does.
    via = [
        event["sender"].partition(":")[2]
        for event in client.call("GET", "v3", "rooms", old, "state")
        if (event["type"], event["state_key"]) == (TOMBSTONE, "")
    ]
    try:
        # `server_name` is what `via` was called before Matrix 1.12.
        client.call("POST", "v3", "join", new, body={}, via=via, server_name=via)
    except MatrixError:
        raise MatrixError(
            f"the room was upgraded: invite the bot to the new room, {one_line(new, 100)}"
        ) from None


def _joined(client: Client) -> list[str]:
    return list(client.call("GET", "v3", "joined_rooms")["joined_rooms"])


def _replacement(client: Client, id: str) -> str | None:
    match _state(client, id, TOMBSTONE):
        case {"replacement_room": str(new)} if new.startswith("!"):
            return new
    return None


def _predecessor(client: Client, id: str) -> str | None:
    match _state(client, id, "m.room.create"):
        case {"predecessor": {"room_id": str(old)}}:
            return old
    return None


def _state(client: Client, id: str, kind: str) -> Any:
    """None if the room has no such state, or the bot may not read it."""
    with suppress(MatrixError):
        return client.call("GET", "v3", "rooms", id, "state", kind)
    return None
