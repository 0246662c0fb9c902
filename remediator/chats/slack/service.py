"""Slack. Approvers answer with buttons, received through Socket Mode so that no port is opened."""

import json
import logging
import re
from contextlib import closing, suppress
from functools import partial
from typing import Any, get_args

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.client import BaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.web import SlackResponse

from remediator.chats.base import TIMEOUT, AnswerNotStored, DeliveryError, Inbox
from remediator.chats.message import Message, defused, fitted
from remediator.chats.slack import SlackApp
from remediator.chats.waiting import UNSTATED_WAIT, retry_after, too_slow, within
from remediator.model.notices import Choice, Reply

LIMIT = 10_000
PING_EVERY = 2.0
# The library gives up a socket that has not answered four of its own pings.
LIBRARY_PINGS_EVERY = 5.0
LONGEST_REPLY_WAIT = 30
_SEVERITY_ICONS = {"info": "", "warning": "\N{WARNING SIGN} ", "critical": "\N{LARGE RED CIRCLE} "}
_BUTTON_STYLES = {"approve": {"style": "primary"}, "skip": {}, "deny": {"style": "danger"}}
_ADVICE = {
    "not_in_channel": "invite the app to the channel",
    "channel_not_found": "check the channel's ID, and invite the app to it",
    "invalid_auth": "check `bot_token` and `app_token`",
    "not_allowed_token_type": "`bot_token` starts with xoxb-, and `app_token` with xapp-",
    "missing_scope": "the bot needs chat:write, and the app token connections:write",
}
# A logger that discards everything: the library logs tokens, and the socket's secret URL.
_SILENT = logging.Logger("slack", logging.CRITICAL + 1)


class SlackError(DeliveryError):
    def __init__(self, code: str, wait: float) -> None:
        super().__init__(
            f"Slack says {code}{f': {_ADVICE[code]}' if code in _ADVICE else ''}", wait
        )
        self.code = code


class _Web(WebClient):
    """Gives every call a deadline and a plain error, also those that the socket's client makes.

    That client would otherwise sleep through a rate limit, unseen and for as long as it lasts.
    """

    def api_call(self, api_method: str, **arguments: Any) -> SlackResponse:
        try:
            return within(TIMEOUT, "Slack", partial(super().api_call, api_method, **arguments))
        except SlackApiError as error:
            raise _refusal(error.response) from None
        except TimeoutError:
            raise too_slow("Slack") from None
        except OSError:
            raise DeliveryError("Slack could not be reached") from None


def _refusal(response: SlackResponse) -> DeliveryError:
    headers = {name.lower(): value for name, value in response.headers.items()}
    wait, code = retry_after(headers.get("retry-after")), str(response.get("error"))
    if response.status_code == 429 or code in ("ratelimited", "rate_limited"):
        return SlackError("ratelimited", wait or UNSTATED_WAIT)
    if not re.fullmatch(r"\w{1,60}", code):
        return DeliveryError("what answers at `api_url` is not Slack", wait)
    return SlackError(code, wait)


class Service:
    def __init__(self, app: SlackApp, members: dict[str, str]) -> None:
        self._app, self.members = app, members
        self.web = _Web(
            self._app.bot_token.reveal(),
            base_url=self._app.api_url.rstrip("/") + "/",
            timeout=TIMEOUT,
            logger=_SILENT,
            retry_handlers=[],
        )

    def channel(self, place: str) -> "Conversation":
        return Conversation(self, place)

    def try_listening(self) -> None:
        self.web.apps_connections_open(app_token=self._app.app_token.reveal())

    def listen(self, inbox: Inbox) -> None:
        # The client renews the connection when Slack asks it to, and pings to find a dead one.
        client = SocketModeClient(
            self._app.app_token.reveal(),
            _SILENT,
            self.web,
            auto_reconnect_enabled=False,
            ping_interval=LIBRARY_PINGS_EVERY,
        )
        client.socket_mode_request_listeners.append(lambda *given: self._on_request(inbox, *given))
        with closing(client):
            client.wss_uri = client.issue_new_wss_url()
            within(TIMEOUT, "Slack's socket", client.connect)
            while not inbox.stopping.is_set():
                with client.connect_operation_lock:
                    if not (client.current_session and client.is_connected()):
                        raise DeliveryError("Slack's socket is closed")
                    # This raises on a dropped socket, which the client takes half a minute to see.
                    try:
                        client.current_session.ping("up")
                    except OSError:
                        raise DeliveryError("Slack could not be reached") from None
                inbox.connected()
                inbox.stopping.wait(PING_EVERY)

    def _on_request(
        self, inbox: Inbox, client: BaseSocketModeClient, request: SocketModeRequest
    ) -> None:
        try:
            reply = _count(inbox, request.payload) if request.type == "interactive" else None
        except AnswerNotStored as trouble:
            reply = Reply(False, f"Not counted: {trouble}. Press it again.")
        # Acknowledge only now, so that Slack never shows a click as accepted before it is stored.
        with suppress(Exception):
            client.send_socket_mode_response(SocketModeResponse(request.envelope_id))
        # Reply in the channel, since a request that is in a thread is shown in the channel too.
        if reply:
            tell = partial(
                self.web.chat_postEphemeral,
                channel=request.payload["channel"]["id"],
                user=request.payload["user"]["id"],
                text=_escaped(reply.text),
            )
            try:
                tell()
            except DeliveryError as error:
                if 0 < error.wait <= LONGEST_REPLY_WAIT and not inbox.stopping.wait(error.wait):
                    tell()


class Conversation:
    def __init__(self, service: Service, place: str) -> None:
        self._service, self._place = service, place
        self.name = f"Slack {place}"

    def post(self, message: Message, root: str | None) -> str:
        sent = self._service.web.chat_postMessage(
            channel=self._place,
            thread_ts=root.split()[1] if root else None,
            # A reply in a thread alerts nobody, so a critical one also goes to the channel.
            reply_broadcast=bool(root) and message.severity == "critical",
            mrkdwn=False,
            unfurl_links=False,
            unfurl_media=False,
            **self._content(message),
        )
        # A direct message is posted to a member's ID, but editing it needs the channel's ID.
        return f"{sent['channel']} {sent['ts']}"

    def edit(self, id: str, message: Message) -> None:
        channel, ts = id.split()
        try:
            self._service.web.chat_update(channel=channel, ts=ts, **self._content(message))
        except SlackError as error:
            if error.code != "message_not_found":
                raise

    def _content(self, message: Message) -> dict[str, Any]:
        short = fitted(message, lambda x: json.dumps(self._blocks(x), ensure_ascii=False), LIMIT)
        # The text is what a phone's lock screen shows.
        text = _escaped(" ".join([f"{short.title}.", *short.plan[:2]])[:500])
        return {"blocks": self._blocks(short), "text": text, "parse": "none"}

    def _blocks(self, message: Message) -> list[dict[str, Any]]:
        members = [self._service.members.get(name) for name in message.awaited]
        mentions = [
            x
            for id in members
            if id
            for x in ({"type": "user", "user_id": id}, *_text_elements(" "))
        ]
        title = _text_elements(_SEVERITY_ICONS[message.severity] + message.title, bold=True)
        plan = _text_elements(*message.plan[:1], bold=True) + _text_elements(
            *message.plan[1:], below=True
        )
        blocks = [
            _rich("section", title + _text_elements(*message.lines, below=True)),
            _rich("section", plan),
            _rich(
                "section", mentions + _text_elements(*message.standing, bold=not message.approval)
            ),
            {"type": "actions", "elements": buttons} if (buttons := _buttons(message)) else None,
            _rich("quote", _text_elements(*message.background, *message.fine_print)),
        ]
        return [block for block in blocks if block]


def _text_elements(*lines: str, bold: bool = False, below: bool = False) -> list[dict[str, Any]]:
    """Rich text, in which Slack reads no markup, mention or link."""
    text = "\n".join(["", *lines] if below else lines)
    style = {"style": {"bold": True}} if bold else {}
    return [{"type": "text", "text": text, **style}] if lines else []


def _rich(kind: str, elements: list[dict[str, Any]]) -> dict[str, Any] | None:
    part = {"type": f"rich_text_{kind}", "elements": elements}
    return {"type": "rich_text", "elements": [part]} if elements else None


def _buttons(message: Message) -> list[dict[str, Any]]:
    def button(id: str, **rest: str) -> dict[str, Any]:
        label = {"type": "plain_text", "text": id.capitalize()}
        return {"type": "button", "action_id": id, "text": label, **rest}

    asked = message.approval
    answers = [
        button(choice, value=asked, **_BUTTON_STYLES[choice]) for choice in _BUTTON_STYLES if asked
    ]
    return answers + ([button("details", url=message.link)] if message.link else [])


def _count(inbox: Inbox, payload: dict[str, Any]) -> Reply | None:
    for action in payload["actions"] if payload.get("type") == "block_actions" else []:
        if action["action_id"] in get_args(Choice):
            member = payload["user"]["id"]
            event = f"{member} {action['action_ts']}"
            return inbox.answer(event, member, action["value"], action["action_id"])
    return None


def _escaped(text: str) -> str:
    return defused(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
