"""Reads a node's event logs from bookmarks, filtered on the node and corrected for its clock."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import Any

from remediator.config.inventory import Inventory, Node
from remediator.model.event_data import named_values
from remediator.model.facts import Event, EventFilter
from remediator.model.text import one_line, printable
from remediator.remote.clixml import FixedScript
from remediator.remote.jobs import ScriptJob, join_scripts, script_job
from remediator.remote.session import Output

PAGE_EVENTS = 500
TEXT_LIMIT = 4000
"""The most characters kept of an event's message, and of each of its parameters."""
PARAM_LIMIT = 50
QUERY_IDS = 17
"""The most ids by which Windows is asked to filter a log. A query holds at most 20 expressions."""

_LEVELS = {"1": "critical", "2": "error", "3": "warning", "5": "verbose"}

Bookmarks = Mapping[str, Any]
"""The position reached in each log, as plain JSON. Only this module interprets it."""


@dataclass(frozen=True)
class Gap:
    """Records that were gone before they could be read."""

    log: str
    since: float
    """When the log was last read to its end."""
    lost: int | None
    """How many records of any kind were lost. None if the log was cleared, so nobody can know."""


@dataclass
class Batch:
    events: list[Event] = field(default_factory=list)
    bookmarks: dict[str, Any] = field(default_factory=dict)
    """The bookmarks to pass to the next call."""
    gaps: list[Gap] = field(default_factory=list)
    heard: float | None = None
    """All events up to this time have been read. None unless every log was read to its end."""
    more: bool = False
    """A page was full: call again at once."""
    moved: bool = False
    """Whether any bookmark has moved to another record."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """The logs that could not be read, each with the reason."""
    computer: str = ""
    skew: float = 0.0


@dataclass(frozen=True)
class Start:
    """Where the reading of one log's past begins."""

    bookmarks: Bookmarks = field(default_factory=dict)
    age: float = 0.0
    """How many seconds ago the log's oldest record was written."""
    trouble: str = ""


def events_job(
    inventory: Inventory,
    node: Node,
    filters: Iterable[EventFilter],
    bookmarks: Bookmarks,
    wait: float = 0,
) -> ScriptJob:
    """A job that reads a page of each log. Each time that it is repeated, it may wait for news."""
    return _job(inventory, node, list(_logs(filters, bookmarks).values()), wait, seek=False)


def starts_job(inventory: Inventory, node: Node, logs: list[str], seconds: float) -> ScriptJob:
    """A job that finds where the last `seconds` of each log begin."""
    wanted = [{"name": name, "back": int(seconds)} for name in logs]
    return _job(inventory, node, wanted, 0, seek=True)


def read_starts(logs: list[str], seconds: float, output: Output) -> list[Start]:
    (reply,) = output.value
    times = {"heard": output.began - seconds, "skew": 0.0}
    return [
        Start(trouble=one_line(x["error"]) or "It cannot be read.")
        if "error" in x
        else Start(
            {name.casefold(): times | {"record": x["record"], "stamp": x["stamp"]}},
            max(int(x["age"]), 0),
        )
        for name, x in zip(logs, reply["logs"], strict=True)
    ]


def time_reached(batch: Batch) -> float:
    """When the last record that was read had been written, for a batch of one log."""
    (bookmark,) = batch.bookmarks.values()
    return int(bookmark["stamp"].partition("/")[0]) - batch.skew


def _job(
    inventory: Inventory, node: Node, logs: list[dict[str, Any]], wait: float, *, seek: bool
) -> ScriptJob:
    parameters = {
        "Logs": logs,
        "Progress": {},
        "Wait": wait,
        "PageEvents": PAGE_EVENTS,
        "QueryIds": QUERY_IDS,
        "TextLimit": TEXT_LIMIT,
        "ParamLimit": PARAM_LIMIT,
    }
    # A node's own logs need no second hop, so they are still read while that is refused.
    entry = node if node.via else node.model_copy(update={"second_hop": None})
    script = _script(bool(node.via), seek)
    # It runs no program, so nothing need be compiled for it.
    return script_job(inventory, entry, ("run",), parameters, Script=script, Preference=None)


def read_batch(
    node: str, filters: Iterable[EventFilter], bookmarks: Bookmarks, output: Output
) -> Batch:
    """Parse the answer of an `events_job` that went on from `bookmarks`."""
    logs, (reply,) = _logs(filters, bookmarks), output.value
    sent, now = output.began, output.began + output.took
    # The node read its clock at most this long before the answer came.
    travel = max(now - sent - reply["elapsed"], 0)
    skew = int(reply["clock"]) / 1000 - now
    batch = Batch(
        computer=one_line(reply["computer"]), skew=0 if -travel - 0.01 <= skew <= 0.01 else skew
    )
    reached = {"heard": sent + reply["looked"], "skew": batch.skew}

    for (key, log), answer in zip(logs.items(), reply["logs"], strict=True):
        name, before = log["name"], bookmarks.get(key)
        if "error" in answer:
            batch.unreadable[name] = one_line(answer["error"])
            if before:
                batch.bookmarks[key] = before
            continue
        for line in chain.from_iterable(lines.split("\0") for lines in answer["events"]):
            event = _unpack(node, name, line)
            event.time = _corrected(event.time, batch.skew, before or reached, now)
            batch.events.append(event)
        if before and (answer["cleared"] or int(answer["lost"])):
            batch.gaps.append(Gap(name, before["heard"], int(answer["lost"]) or None))
        batch.more = batch.more or answer["more"]
        times = before if before and answer["more"] else reached
        place = {"record": answer["record"], "stamp": answer["stamp"]}
        batch.moved = batch.moved or not before or not place.items() <= before.items()
        batch.bookmarks[key] = times | place
    batch.events.sort(key=lambda event: event.time)
    if not batch.more and not batch.unreadable:
        batch.heard = reached["heard"]
    return batch


@cache
def _script(via: bool, seek: bool = False) -> str:
    parts = ["read", "wmi"] if via else ["read", "modern", "classic"]
    if seek:
        return join_scripts("event_logs", *parts, "seek") + "\nFind-Starts"
    return FixedScript(join_scripts("event_logs", *parts) + "\nWatch-Logs")


def _logs(filters: Iterable[EventFilter], bookmarks: Bookmarks) -> dict[str, dict[str, Any]]:
    logs: dict[str, dict[str, Any]] = {}
    for each in dict.fromkeys(filters):
        key = each.log.casefold()
        log = logs.setdefault(key, {"name": each.log, "filters": []})
        log["filters"].append({"source": each.source, "ids": list(each.ids)})
        if bookmark := bookmarks.get(key):
            log |= {"record": bookmark["record"], "stamp": bookmark["stamp"]}
    return logs


def _unpack(node: str, log: str, line: str) -> Event:
    fields = map(printable, line.split("\x1f"))
    record, written, id, level, xml, source, computer, message, *params = fields
    at = int(written) / 1000
    level = _LEVELS.get(level, "information")
    said = (tuple(params), message)
    return Event(
        node, log, source, int(id), at, level, computer, *said, at, int(record), named_values(xml)
    )


def _corrected(written: float, skew: float, before: Mapping[str, float], now: float) -> float:
    """Convert an event's time from the node's clock to ours.

    The node's clock may have been reset, so try the current skew and then the previous one. The
    right one puts the event between the last full read and now.
    """
    # The classic log keeps whole seconds.
    earliest = before["heard"] - 1
    for at in (written - skew, written - before["skew"]):
        if earliest <= at <= now + 1:
            return min(max(at, before["heard"]), now)
    return min(written - skew, now)
