"""Sends to any service that apprise supports. Approvers there answer through a link."""

import html
import json
import logging
import re
import time
from collections.abc import Callable
from typing import Any

import apprise
from apprise import NotifyFormat, NotifyType
from apprise.conversion import text_to_markdown
from apprise.plugins import url_to_dict

from remediator.chats.base import TIMEOUT, DeliveryError
from remediator.chats.message import Message, defused, fitted, paragraphs
from remediator.chats.waiting import too_slow, within
from remediator.model.base import sha256
from remediator.model.notices import Severity
from remediator.model.secrets import Secret
from remediator.notify import teams
from remediator.notify.apprise_traffic import Traffic

_KINDS = {"info": NotifyType.INFO, "warning": NotifyType.WARNING, "critical": NotifyType.FAILURE}
# apprise passes text to these unchanged, and they read it as Markdown.
_READ_MARKDOWN = ("Discord", "Guilded", "Mattermost")
# ntfy turns a longer message, measured as JSON, into an attachment.
_NTFY_LIMIT = 4000
# Room for the markup that is added when a title is put into the body.
_SPARE = 20
_UNREACHED = "could not be reached, or refused the logon"
LONGEST_SEND = 2 * TIMEOUT


class Url:
    def __init__(self, url: Secret) -> None:
        # apprise logs URLs, which contain tokens.
        logger = logging.getLogger("apprise")
        logger.propagate = False
        logger.setLevel(logging.WARNING)
        self._place = sha256(url.root)
        self.parts = url_to_dict(url.reveal()) or {}
        self.name = str(self.service().service_name)

    def post(self, message: Message, root: str | None) -> None:
        service = self.service(**self._extras(message))
        if teams.takes_card(service):
            title, body, format = "", "card", NotifyFormat.TEXT
            service.gen_payload = lambda **_: teams.payload(message)
        else:
            title, body, format = self._render(service, message)
        self.send(service, message.severity, title=title, body=body, body_format=format)

    def send(self, service: Any, severity: Severity, **content: Any) -> None:
        began = time.monotonic()
        seen = Traffic(until=began + LONGEST_SEND)

        def notify() -> Any:
            with seen.watching():
                return apprise.Apprise(service).notify(notify_type=_KINDS[severity], **content)

        try:
            result = within(LONGEST_SEND, self.name, notify, self._place)
        except DeliveryError as late:
            # Some of apprise's services sleep through a wait by themselves.
            raise seen.error(self.name) or late from None
        if result:
            return
        if error := seen.error(self.name):
            raise error
        cause = _cause(" ".join(x.message for x in result.logs()))
        # apprise logs the same words for a mail server that is silent as for a wrong password.
        if cause == _UNREACHED and time.monotonic() - began >= service.socket_connect_timeout:
            raise too_slow(self.name)
        raise DeliveryError(f"{self.name} {cause}")

    def edit(self, id: str, message: Message) -> None:
        raise DeliveryError("apprise cannot edit a message")

    def service(self, **extras: Any) -> Any:
        # With a time limit of its own, apprise sends on a thread that Python waits for at exit.
        asset = apprise.AppriseAsset(async_mode=False, service_timeout=0)
        service = apprise.Apprise.instantiate(self.parts | extras, asset) if self.parts else None
        if service is None:
            raise DeliveryError("apprise does not accept the URL; `remediate check` gives its line")
        return service

    def _extras(self, message: Message) -> dict[str, Any]:
        if self.name == "ntfy" and message.link:
            return {"click": message.link, "actions": f"view, {message.link_label}, {message.link}"}
        if self.name == "E-Mail" and message.thread:
            thread = f"<{message.thread}@remediator.invalid>"
            own = self.parts.get("headers", {})
            return {"headers": {"References": thread, "In-Reply-To": thread} | own}
        return {}

    def _render(self, service: Any, message: Message) -> tuple[str, str, NotifyFormat]:
        """The title, body and format. Escaped here, as apprise would escape the link too."""
        format = service.resolve_format(NotifyFormat.TEXT)
        escape, link = _STYLES[NotifyFormat.MARKDOWN if self.name in _READ_MARKDOWN else format]
        if self.name == "E-Mail" and format is NotifyFormat.TEXT:
            escape = str
        # If a service has no title field, apprise puts the title at the top of the body, unescaped.
        is_in_body = service.title_maxlen <= 0 or self.name in _READ_MARKDOWN
        escape_title = escape if is_in_body else defused

        def body(message: Message) -> str:
            how = [link(message.link_label, message.link)] if message.link else []
            text = paragraphs(
                [*map(escape, message.lines)],
                [*map(escape, message.plan)],
                [*map(escape, message.standing), *how, *map(escape, message.command)],
                [*map(escape, message.background)],
                [*map(escape, message.fine_print)],
            )
            text = text or escape(message.title)
            return text.replace("\n", "<br>\n") if format is NotifyFormat.HTML else text

        def whole(message: Message) -> str:
            text = escape_title(message.title) + body(message)
            return json.dumps(text) if self.name == "ntfy" else text

        limit = (_NTFY_LIMIT if self.name == "ntfy" else service.body_maxlen) - _SPARE
        short = fitted(message, whole, limit)
        if len(whole(short)) <= limit and not service.body_max_line_count:
            return escape_title(short.title), body(short), format
        # For an SMS or the like: the link or command, after as much of the title as fits.
        how_to_answer = (
            link("Open", message.link) if message.link else escape(" ".join(message.command))
        )
        heading = escape(short.title)[: max(limit - len(how_to_answer), 20)]
        return "", f"{heading} {how_to_answer}".strip(), format


_STYLES: dict[NotifyFormat, tuple[Callable[[str], str], Callable[[str, str], str]]] = {
    NotifyFormat.TEXT: (defused, lambda label, url: f"{label}: {url}"),
    NotifyFormat.MARKDOWN: (
        lambda text: str(text_to_markdown(defused(text))),
        lambda label, url: f"[{label}]({url})",
    ),
    NotifyFormat.HTML: (
        lambda text: html.escape(defused(text), quote=False),
        lambda label, url: f'<a href="{html.escape(url)}">{label}</a>',
    ),
}


def _cause(logged: str) -> str:
    """Summarise apprise's log without quoting it, since it may contain tokens."""
    if status := re.search(r"error=(\d{3})\b", logged):
        return f"refused it with HTTP {status[1]}"
    if re.search(r"connection ?error", logged, re.IGNORECASE):
        return _UNREACHED
    return "did not take it"
