"""A message in parts that each service formats, and how it is shortened to fit a size limit."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from remediator.model.notices import Severity
from remediator.model.text import clip, one_line, printable

CUT_PLAN = (
    "The plan is cut short here. Before you answer, read all of it in the console or a terminal."
)
_LONGEST_PLAN_LINE = 6000
# Matches a mention, or the `](` of a Markdown link, which could hide where the link leads.
_MENTION_OR_LINK = re.compile(r"(?<!\w)@(?=[\w&])|@(?=everyone|here)|\](?=\()")


@dataclass(frozen=True)
class Message:
    """Every field but `link` is plain text that may have come from a node, and is untrusted."""

    key: str
    """The same in every attempt to send the message, so that a service can drop duplicates."""
    title: str
    severity: Severity = "info"
    lines: list[str] = field(default_factory=list)
    plan: list[str] = field(default_factory=list)
    """A heading with the host and the risk, and then the changes."""
    standing: list[str] = field(default_factory=list)
    """The deadline and the votes so far, or who decided and how it ended."""
    fine_print: list[str] = field(default_factory=list)
    evidence: list[str] = field(default_factory=list)
    link: str | None = None
    approval: str | None = None
    """The approval's id, while the request can still be answered."""
    awaited: list[str] = field(default_factory=list)
    """The approvers who could answer now."""
    thread: str | None = None

    @property
    def link_label(self) -> str:
        return "Review and answer" if self.approval else "Details"

    @property
    def command(self) -> list[str]:
        if not self.approval:
            return []
        return [f"At a terminal: remediate approve {self.approval} (or skip, or deny)"]

    @property
    def background(self) -> list[str]:
        return ["Evidence:", *self.evidence] if self.evidence else []


def paragraphs(*parts: list[str]) -> str:
    return "\n\n".join("\n".join(part) for part in parts if part)


def defused(text: str) -> str:
    """Insert zero-width spaces, so that no chat finds a mention or a disguised link in `text`."""
    return _MENTION_OR_LINK.sub("\\g<0>\u200b", text)


def fitted(message: Message, render: Callable[[Message], str], limit: int) -> Message:
    """The fullest version whose rendering is at most `limit` bytes, or else the shortest."""
    for version in _versions(message, min(limit // 2, _LONGEST_PLAN_LINE)):
        if len(render(version).encode()) <= limit:
            break
    return version


def _versions(message: Message, width: int) -> Iterator[Message]:
    """Ever shorter versions of the message.

    Evidence is dropped first. Then the longest lines are cut, so that no line crowds out another.
    """
    for evidence in (5, 3, 1, 0):
        yield _cut(message, width, 60, evidence)
    count = 60
    while width > 40:
        width, count = width * 2 // 3, max(count * 3 // 4, 4)
        yield _cut(message, width, count, 0)
        if width < 300:
            yield replace(_cut(message, width, count, 0), fine_print=[])
    yield replace(_cut(message, 60, 3, 0), fine_print=[], lines=[])


def _cut(message: Message, width: int, count: int, evidence: int) -> Message:
    whole = [_indented(line) for line in message.plan]
    plan = whole[:1] + _drop_middle([clip(line, width) for line in whole[1:]], count)
    said = [clip(_indented(line), min(width, 600)) for line in message.lines if line]
    return replace(
        message,
        title=_short_title(message.title),
        lines=_drop_middle(said, count),
        plan=[*plan, CUT_PLAN] if plan != whole and message.approval else plan,
        standing=[one_line(line) for line in message.standing],
        fine_print=[one_line(line, max(width, 100)) for line in message.fine_print],
        evidence=[one_line(line) for line in message.evidence[:evidence]],
    )


def _short_title(title: str) -> str:
    """Shorten a title in the middle, where a long incident key is. Its end names the node."""
    title = printable(" ".join(title.split()))
    return title if len(title) <= 120 else f"{clip(title, 85)} {title[-34:]}"


def _indented(line: str) -> str:
    """Indent continuation lines, so that text from a node cannot pass for one of our own lines."""
    return "\n    ".join(printable(line).splitlines())


def _drop_middle(lines: list[str], count: int) -> list[str]:
    """Cut to `count` lines by dropping the middle, since the last lines say what happens next."""
    if len(lines) <= count:
        return lines
    head, tail = count - count // 3 - 1, count // 3
    return [*lines[:head], f"[{len(lines) - head - tail} more lines]", *lines[-tail:]]
