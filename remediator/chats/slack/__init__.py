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
    """The app's bot token, which starts with `xoxb-`. It is used to post messages."""
    app_token: Secret
    """The app-level token, which starts with `xapp-`. It is used to receive button clicks."""
    api_url: ServerUrl = "https://slack.com/api/"
    """The URL of Slack's API."""


KEYS = ChatKeys(
    login=Key(SlackApp, "[The Slack app](../how-to/send-notices.md#slack) that posts notices."),
    place=Key(_Channel, "The ID of the Slack channel to post in."),
    user=Key(_Member, "The approver's Slack user ID, which Slack calls the member ID."),
)
