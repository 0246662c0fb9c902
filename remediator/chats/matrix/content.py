"""A message as Matrix shows it, in text and in HTML."""

import html
import json
from typing import Any

from remediator.chats.message import Message, defused, fitted, paragraphs
from remediator.model.notices import Choice

# An event may be 65,536 bytes, and an edit holds the message in text and in HTML.
LIMIT = 30_000
# A request carries its approval's id, so that a reaction to it needs no stored state.
ASKS = "remediator.approval"
REACTIONS: dict[str, Choice] = {"✅": "approve", "⏭": "skip", "❌": "deny"}
AS_EMOJI = "\N{VARIATION SELECTOR-16}"
_HOW = f"Tap ✅ to approve, ⏭{AS_EMOJI} to skip or ❌ to deny."


def in_thread(root: str | None) -> dict[str, Any]:
    fallback = {"is_falling_back": True, "m.in_reply_to": {"event_id": root}}
    return {"m.relates_to": {"rel_type": "m.thread", "event_id": root} | fallback} if root else {}


def content_of(message: Message) -> dict[str, Any]:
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
