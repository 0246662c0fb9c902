"""JSON, and the Jinja environment with its filters. Every value is escaped on output."""

import json
import re
import time
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import JSONResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from remediator.approvals import wording
from remediator.approvals.links import path_of
from remediator.approvals.votes import LONGEST_REASON
from remediator.model.audit_labels import label_of
from remediator.model.base import sha256
from remediator.model.outcomes import Outcome
from remediator.model.plans import Plan
from remediator.model.text import clip, printable
from remediator.model.times import TO_THE_SECOND, format_duration, format_time, iso
from remediator.store import pauses
from remediator.store.access_tokens import SESSION_LASTS

_TONES = {
    "good": "up approved applied held act low",
    "bad": "down high lost unreadable opened tripped",
    "warn": "not_tried pending asked refused overridden medium reported",
    "busy": "sent running",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()} | {
    outcome.value: {0: "good", 3: "warn"}.get(outcome.exit_code, "bad") for outcome in Outcome
}


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        # Escaped to ASCII: a node's text may contain a lone surrogate, which UTF-8 cannot encode.
        return json.dumps(content).encode()


def tone(word: str) -> str:
    """The colour of a state, an outcome, a risk or a record's kind."""
    if word == "ticket.opened":
        return "plain"
    return _TONE_OF.get(word.rpartition(".")[2].replace(" ", "_"), "plain")


def seconds(moment: float | str) -> float:
    return datetime.fromisoformat(moment).timestamp() if isinstance(moment, str) else moment


def _time(moment: float | str, text: str) -> Markup:
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(iso(seconds(moment)), text)


def _relative(moment: float | str) -> Markup:
    ahead = seconds(moment) - time.time()
    span = max(abs(ahead), 1)
    rounded = format_duration(span if span < 120 else span // 60 * 60)
    return _time(moment, f"in {rounded}" if ahead > 0 else f"{rounded} ago")


def _number(value: float | None) -> str:
    return "unknown" if value is None else f"{value + 0.0:,.2f}".rstrip("0").rstrip(".")


def _with_code(text: str) -> Markup:
    """Renders the parts of a message that are in backticks as `<code>`."""
    parts = enumerate(re.split(r"`([^`]+)`", text))
    return Markup().join(Markup("<code>{}</code>").format(x) if at % 2 else x for at, x in parts)


def _query(request: Request, **changed: object) -> str:
    """This page's address, with some of its parameters changed."""
    return "?" + urlencode({k: v for k, v in {**request.query_params, **changed}.items() if v})


def _finalize(value: Any) -> Any:
    if isinstance(value, str):
        return Markup(printable(value)) if isinstance(value, Markup) else printable(value)
    return "" if value is None else value


templates = Environment(
    loader=PackageLoader("remediator.web"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_finalize,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters |= {
    "tone": tone,
    "relative": _relative,
    "clock": lambda moment: _time(moment, format_time(seconds(moment), "%H:%M:%S")),
    "stamp": lambda moment: _time(moment, format_time(seconds(moment), TO_THE_SECOND)),
    "day": lambda moment: format_time(seconds(moment), "%Y-%m-%d"),
    "duration": format_duration,
    "clip": clip,
    "with_code": _with_code,
    "digest": lambda value: sha256(repr(value))[:12],
    "path": path_of,
    "plan": Plan.model_validate,
    "number": _number,
}
templates.globals |= {
    "query": _query,
    "wording": wording,
    "pause_subject": pauses.subject,
    "label_of": label_of,
    "longest_reason": LONGEST_REASON,
    "session_days": round(SESSION_LASTS / 86400),
    "now": time.time,
}
