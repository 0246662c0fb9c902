"""An Adaptive Card for Teams, which apprise posts to a workflow's webhook."""

import json
from typing import Any

from apprise.plugins.workflows import NotifyWorkflows

from remediator.chats.message import Message, defused, fitted

SERVICE = str(NotifyWorkflows.service_name)
# Teams refuses a message of over about 28 KB, counting what it wraps the card in.
LIMIT = 20_000
_STYLES = {"info": "emphasis", "warning": "warning", "critical": "attention"}


def takes_card(service: Any) -> bool:
    """Whether this is a Teams workflow URL with no `template=` of the site's own."""
    return isinstance(service, NotifyWorkflows) and not service.template


def payload(message: Message) -> dict[str, Any]:
    card = _card(fitted(message, lambda version: json.dumps(_card(version)), LIMIT))
    kind = "application/vnd.microsoft.card.adaptive"
    return {
        "type": "message",
        "attachments": [{"contentType": kind, "contentUrl": None, "content": card}],
    }


def _card(message: Message) -> dict[str, Any]:
    faint = {"size": "Small", "isSubtle": True}
    title = _text([message.title], weight="Bolder", size="Medium")
    plan = _text(message.plan[:1], weight="Bolder") + _text(message.plan[1:])
    button = {"type": "Action.OpenUrl", "title": message.link_label, "url": message.link}
    parts = [
        _box(title, style=_STYLES[message.severity], bleed=True),
        _box(_text(message.lines)),
        _box(plan, style="emphasis"),
        _box(_text(message.standing)),
        # Above the evidence, so that a phone shows it without scrolling.
        _box([{"type": "ActionSet", "actions": [button]}] if message.link else []),
        _box(_text(message.command, **faint)),
        _box(_text(message.background + message.fine_print, **faint), separator=True),
    ]
    return {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.4",
        "fallbackText": defused(message.title),
        "msteams": {"width": "Full"},
        "body": [part for part in parts if part["items"]],
    }


def _box(items: list[dict[str, Any]], **looks: Any) -> dict[str, Any]:
    return {"type": "Container", "items": items, **looks}


def _text(lines: list[str], **looks: Any) -> list[dict[str, Any]]:
    """Uses TextRuns, because Teams reads a TextBlock or a fact as Markdown, but not a TextRun."""
    return [
        {
            "type": "RichTextBlock",
            "spacing": "Small",
            "inlines": [{"type": "TextRun", "text": line, **looks}],
        }
        for line in "\n".join(lines).splitlines()
        if line.strip()
    ]
