"""Notices about a node, log or probe that fails or comes back, and about missed events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from remediator.model.base import sha256
from remediator.model.facts import Event, probe_name
from remediator.model.notices import Notice
from remediator.model.reboots import REBOOTING
from remediator.model.times import format_duration, iso
from remediator.remote.events import Gap
from remediator.store.facts import NodeHealth
from remediator.store.reboots import Reboot
from remediator.store.unreadable_probes import UnreadableProbe

IGNORED = "reboot.ignored"
_DOCTOR = "Run `remediate doctor` for the remedy."
_OVER = "It can be read, or no playbook needs it now."


@dataclass(frozen=True)
class Announcement:
    kind: str
    notice: Notice
    detail: dict[str, Any] = field(default_factory=dict)
    silent: bool = False
    """Whether it is only for the audit log."""

    @property
    def summary(self) -> str:
        return f"{self.notice.title}. {self.notice.lines[0]}"


def rebooting(reboot: Reboot, logs: Sequence[str] = ()) -> str:
    """A node's `trouble` during a planned reboot. With `logs`, the node answers."""
    blind = f"These logs cannot be read yet: {', '.join(logs)}." if logs else "It is not watched."
    return f"{REBOOTING}run {reboot.run} is restarting {reboot.host}. {blind}"


def is_rebooting(health: NodeHealth) -> bool:
    """Whether the node does not answer, and nobody has been told because that was planned."""
    return not health.up and health.trouble.startswith(REBOOTING)


def changes(before: NodeHealth, after: NodeHealth) -> list[Announcement]:
    node = after.name
    last = (
        f"It was last heard at {iso(before.last_heard)}."
        if before.last_heard
        else "It had never answered."
    )
    found = []
    if is_rebooting(after) and not is_rebooting(before):
        notice = _notice(node, f"{node} has stopped answering, as planned", after.trouble)
        return [Announcement("node.rebooting", notice, silent=True)]
    if is_rebooting(before) and after.up:
        notice = _notice(node, f"{node} is answering again after a planned reboot", last)
        found.append(Announcement("node.back", notice, silent=True))
    if after.up and after.trouble not in ("", before.trouble):
        notice = _notice(node, f"No notice was sent for the logs of {node}", after.trouble)
        found.append(Announcement(IGNORED, notice, silent=True))
    if is_rebooting(before) and not is_rebooting(after):
        before = replace(before, up=True)
    # If the node was down, people already know that it is not watched.
    if before.up and after.state == "not tried":
        then = "It may be healthy, but nothing on it is seen or fixed until a logon succeeds."
        title = f"{node} was not tried, and is not watched"
        notice = _notice(node, title, after.trouble, then, topic=f"node:{node}")
        found.append(Announcement("node.not_tried", notice))
    if after.state == "down" and before.state != "down":
        then = f"Nothing on it is seen or fixed until it answers. {_DOCTOR}"
        notice = _notice(
            node, f"{node} is not answering", after.trouble, last, then, topic=f"node:{node}"
        )
        found.append(Announcement("node.down", notice))
    if after.up and not before.up:
        title = f"{node} is {'answering' if before.tried else 'watched'} again"
        notice = _ending(node, title, last, f"node:{node}")
        found.append(Announcement("node.up", notice))
    for log in sorted(after.unreadable.keys() - before.unreadable.keys()):
        then = f"No playbook is triggered by its events; probes are still read. {_DOCTOR}"
        title = f"The {log} log of {node} cannot be read"
        notice = _notice(node, title, after.unreadable[log], then, topic=f"log:{node}:{log}")
        found.append(Announcement("log.unreadable", notice))
    for log in sorted(before.unreadable.keys() - after.unreadable.keys()):
        title = f"The {log} log of {node} is no longer a problem"
        notice = _ending(node, title, _OVER, f"log:{node}:{log}")
        found.append(Announcement("log.readable", notice))
    return found


def probe_unreadable(row: UnreadableProbe) -> Announcement:
    notice = _notice(
        row.node,
        f"The probe {probe_name(row.probe)} of {row.target} cannot be read",
        row.trouble,
        f"Every reading on {row.node} has failed since {iso(row.since)}.",
        f"Until one succeeds, these playbooks may miss a fault: {', '.join(row.playbooks)}.",
        _DOCTOR,
        topic=_topic(row),
    )
    return Announcement("probe.unreadable", notice, _about(row))


def probe_ignored(row: UnreadableProbe, reboot: Reboot) -> Announcement:
    title = f"The probe {probe_name(row.probe)} of {row.target} cannot be read during a reboot"
    notice = _notice(row.node, title, row.trouble)
    return Announcement(IGNORED, notice, _about(row) | {"operation": reboot.id}, silent=True)


def probe_readable(row: UnreadableProbe) -> Announcement:
    title = f"The probe {probe_name(row.probe)} of {row.target} is no longer a problem"
    notice = _ending(row.node, title, _OVER, _topic(row))
    return Announcement("probe.readable", notice, _about(row))


def _topic(row: UnreadableProbe) -> str:
    return f"probe:{row.target}:{sha256(row.probe)[:16]}"


def _about(row: UnreadableProbe) -> dict[str, Any]:
    return {"probe": probe_name(row.probe), "target": row.target, "playbooks": row.playbooks}


def gap(node: str, gap: Gap) -> Announcement:
    if gap.lost is None:
        title = f"The {gap.log} log of {node} was cleared"
        lines = [f"Any events written between {iso(gap.since)} and the clearing were not read."]
    else:
        title = f"The {gap.log} log of {node} lost records before they were read"
        lines = [
            f"The number lost is {gap.lost:,}, from all sources, written after {iso(gap.since)}.",
            "If the log wrapped, make it larger.",
        ]
    detail = {"log": gap.log, "since": iso(gap.since), "lost": gap.lost}
    return Announcement("events.gap", _notice(node, title, *lines), detail)


def flood(node: str, cut: Mapping[str, int], limit: int) -> Announcement:
    counts = ", ".join(f"{count:,} of {kind}" for kind, count in cut.items())
    line = (
        f"Only {limit:,} events a minute are kept for each source and id."
        f" These were counted and dropped: {counts}."
    )
    notice = _notice(
        node, f"{node} is logging a flood of events", line, "Later counts are in the audit log."
    )
    return Announcement("events.cut", notice, {"cut": dict(cut)})


def backlog(node: str, late: Sequence[Event], age: float) -> Announcement:
    first, last = iso(min(e.time for e in late)), iso(max(e.time for e in late))
    notice = _notice(
        node,
        f"{node} had events too old to act on",
        f"Events from {first} to {last} ({len(late):,} in all) were over"
        f" {format_duration(age)} old when they were read.",
        "They are stored, but open no incident. Check that the trouble they report is over.",
    )
    return Announcement("events.late", notice, {"count": len(late), "first": first, "last": last})


def _notice(node: str, title: str, *lines: str, topic: str | None = None) -> Notice:
    return Notice(title=title, lines=list(lines), severity="warning", node=node, topic=topic)


def _ending(node: str, title: str, line: str, topic: str) -> Notice:
    return Notice(title=title, lines=[line], node=node, topic=topic, ends_topic=True)
