"""Slack's keys in the settings."""

from typing import Annotated

from remediator.chats.keys import ChatKeys, Key, ServerUrl
from remediator.model.base import Model
from remediator.model.secrets import Secret
from remediator.model.values import like

_Channel = Annotated[
    str, like(r"[CGDUW][A-Z0-9]+", "give the channel's ID, as in C012AB3CD, and not its name")
]
_Member = Annotated[
    str, like(r"[UW][A-Z0-9]+", "give the member ID from their profile, as in U012AB3CD")
]


class SlackApp(Model):
    bot_token: Secret
    """Starts with xoxb-. It posts."""
    app_token: Secret
    """Starts with xapp-. It hears the buttons."""
    api_url: ServerUrl = "https://slack.com/api/"
    """Where Slack's API is."""


KEYS = ChatKeys(
    login=Key(SlackApp, "[The Slack app](chat.md#slack)."),
    place=Key(_Channel, "A channel's ID."),
    user=Key(_Member, "Their member ID."),
)
