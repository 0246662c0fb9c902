"""The settings that say who is told, where, and who may answer."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, PlainValidator, model_validator

from remediator.model.base import Noun
from remediator.model.notices import Severity
from remediator.model.plans import Risk
from remediator.notation.secrets import Secret
from remediator.notation.values import Names, like, listed

# Each is a key of `Notifying`, `Route` and `Approver`, and a module in approvals/services.
CHATS = ("slack", "matrix")


_Server = Annotated[
    str, like(r"https?://[^\s/@?#]+(/[^\s?#]*)?", "give a URL, as in https://chat.example.org")
]
_SlackChannel = Annotated[
    str, like(r"[CGDUW][A-Z0-9]+", "give the channel's ID, as in C012AB3CD, and not its name")
]
_SlackMember = Annotated[
    str, like(r"[UW][A-Z0-9]+", "give the member ID from their profile, as in U012AB3CD")
]
_MatrixRoom = Annotated[
    str, like(r"#[^\s:]+:\S+|!\S+", "give a room's address or ID, as in '#ops:example.org'")
]
_MatrixUser = Annotated[
    str, like(r"@[^\s:]+:\S+", "give the whole user ID, as in '@postmaster:example.org'")
]


class SlackApp(Noun):
    bot_token: Secret
    """Starts with xoxb-. It posts."""
    app_token: Secret
    """Starts with xapp-. It hears the buttons."""
    api_url: _Server = "https://slack.com/api/"
    """Where Slack's API is."""


class MatrixAccount(Noun):
    homeserver: _Server
    """Its server's URL."""
    token: Secret
    """Its access token."""


class Route(Noun):
    """One place that notices go to, and which of them do."""

    url: Secret | None = None
    """An apprise URL. A route has this, `slack` or `matrix`."""
    slack: _SlackChannel | None = None
    """A channel's ID."""
    matrix: _MatrixRoom | None = None
    """A room's address or ID."""
    groups: Names | None = None
    """It takes notices about nodes in these. Absent: all."""
    severity: Severity = "info"
    """The lowest that it takes: `info`, `warning` or `critical`."""

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if sum(getattr(self, key) is not None for key in ("url", *CHATS)) != 1:
            raise ValueError(f"give each entry exactly one of `url`, `{'`, `'.join(CHATS)}`")
        return self

    @property
    def chat(self) -> str | None:
        return next((name for name in CHATS if getattr(self, name)), None)


def _entry(value: Any) -> Route | Secret:
    """Chosen by its shape, so that an error speaks of the one that was meant."""
    return (Route if isinstance(value, dict | Route) else Secret).model_validate(value)


_Entry = Annotated[Route | Secret, PlainValidator(_entry, json_schema_input_type=Route | str)]
Routes = Annotated[
    list[_Entry], BeforeValidator(listed, json_schema_input_type=list[Route | str] | Route | str)
]


class Approver(Noun):
    os_user: str | None = None
    """Their account on the controller."""
    slack: _SlackMember | None = None
    """Their member ID."""
    matrix: _MatrixUser | None = None
    """Their user ID."""
    notify: Secret | None = None
    """An address that only they read: it is sent links that answer in their name."""
    max_risk: Risk = Risk.HIGH
    """The highest risk that they may answer."""
    groups: Names | None = None
    """They answer only for nodes in these. Absent: all."""


def _one_entry_a_person(approvers: dict[str, Approver]) -> dict[str, Approver]:
    """Else one person could be two of a quorum."""
    owners: dict[tuple[str, str], str] = {}
    for name, approver in approvers.items():
        for key in ("os_user", *CHATS):
            account = getattr(approver, key)
            if account and owners.setdefault((key, account.casefold()), name) != name:
                other = owners[key, account.casefold()]
                raise ValueError(f"{other} and {name} have the same `{key}`; list a person once")
    return approvers


Approvers = Annotated[dict[str, Approver], AfterValidator(_one_entry_a_person)]


class Notifying(Noun):
    """A base of `Settings`, kept here so that all of a chat's keys are in one file."""

    notify: Routes = []
    """[Where notices go](chat.md#routes). Each is an apprise URL, or a route with the keys
    below."""
    slack: SlackApp | None = None
    """[The Slack app](chat.md#slack)."""
    matrix: MatrixAccount | None = None
    """[The Matrix account](chat.md#matrix)."""
    approvers: Approvers = {}
    """[One entry a person](approvals.md#approvers). With none, whoever runs the command may
    approve."""

    @property
    def routes(self) -> list[Route]:
        """`notify`, with each bare URL as the route that it stands for."""
        return [Route(url=each) if isinstance(each, Secret) else each for each in self.notify]
