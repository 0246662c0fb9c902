"""The settings for reports that the daemon mails on a schedule."""

from typing import Annotated

from pydantic import AfterValidator, Field

from remediator.model import calendar
from remediator.model.base import Model
from remediator.model.secrets import Secret
from remediator.model.values import Seconds


def _to_the_minute(text: str) -> str:
    if len(text.split()) > 5:
        raise ValueError('give only minute, hour, day, month and weekday, as in "0 8 * * mon"')
    return calendar.cron(text)


class MailedReport(Model):
    schedule: Annotated[str, AfterValidator(_to_the_minute)]
    """When the daemon mails the report, as a cron schedule such as `"0 8 * * mon"`."""
    zone: Annotated[str, AfterValidator(calendar.zone)] = "UTC"
    """The time zone of `schedule`, as an IANA name such as `Europe/London`."""
    url: Secret
    """The mail server, the sender and the recipients, as apprise's `mailtos://` or `mailto://`
    URL."""
    password: Secret | None = None
    """The password of the user in `url`. Unlike one in the URL, it needs no percent-encoding."""
    group: str | None = None
    """The report covers only the nodes in this group. If the key is left out, it covers the whole
    site."""
    since: Annotated[Seconds, Field(gt=0)] | None = None
    """How far back the report goes, such as `30d`. If the key is left out, it goes back to the
    schedule's time before."""
