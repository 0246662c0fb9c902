"""Reads and writes the `incident` table of a ServiceNow instance, through its Table API."""

import re
import time
from dataclasses import dataclass
from typing import Any, Literal

import requests

from remediator.chats.base import DeliveryError
from remediator.config.notify import ServiceNow
from remediator.model.base import sha256
from remediator.model.text import one_line
from remediator.notify import http

NAME = "ServiceNow"
AFTER_REFUSED_PASSWORD = 3600
"""Seconds before the same password is tried again, so that the account is not locked."""
_refused_until: dict[str, float] = {}
# A journal field such as `work_notes` can be read only as a display value.
_READ = {"sysparm_display_value": "all", "sysparm_exclude_reference_link": "true"}
_FIELDS = "sys_id,number,state,correlation_id,work_notes"


class NoSuchTicket(DeliveryError):
    """It has been deleted, or the account may no longer read it."""


@dataclass(frozen=True)
class Ticket:
    id: str
    number: str
    state: str
    correlation_id: str
    notes: str


class Table:
    def __init__(self, settings: ServiceNow) -> None:
        self._url = settings.url.rstrip("/")
        self._username, self._password = settings.username, settings.password.reveal()

    def link(self, ticket: Ticket) -> str:
        return f"{self._url}/nav_to.do?uri=incident.do%3Fsys_id%3D{ticket.id}"

    def find(self, field: Literal["sys_id", "correlation_id"], id: str) -> Ticket | None:
        """`id` must be one that we made, so that it cannot add conditions to the query."""
        query = {"sysparm_query": f"{field}={id}", "sysparm_limit": "1"}
        found = [_ticket(each) for each in self._call("GET", "", **query)]
        # ServiceNow ignores a condition that it cannot apply, and then returns other records.
        return next((x for x in found if id in (x.id, x.correlation_id)), None)

    def get(self, id: str) -> Ticket:
        return _ticket(self._call("GET", f"/{id}"))

    def create(self, fields: dict[str, str]) -> Ticket:
        return _ticket(self._call("POST", "", fields))

    def update(self, id: str, fields: dict[str, str]) -> Ticket:
        return _ticket(self._call("PATCH", f"/{id}", fields))

    def _call(self, method: str, path: str, body: Any = None, **query: str) -> Any:
        login = sha256(f"{self._url}\0{self._username}\0{self._password}")
        wrong = f"{NAME} refused the logon of {self._username}; check `username` and `password`"
        if time.monotonic() < _refused_until.get(login, 0):
            raise DeliveryError(wrong)
        answer = http.request(
            NAME,
            self._url,
            method,
            f"{self._url}/api/now/table/incident{path}",
            params=_READ | {"sysparm_fields": _FIELDS} | query,
            json=body,
            headers={"Accept": "application/json"},
            auth=(self._username.encode(), self._password.encode()),
        )
        if answer.status_code == 401:
            _refused_until[login] = time.monotonic() + AFTER_REFUSED_PASSWORD
            raise DeliveryError(wrong)
        content = _json(answer)
        if answer.status_code // 100 != 2:
            error = content.get("error")
            said = [error.get(x) for x in ("message", "detail")] if isinstance(error, dict) else []
            if answer.status_code == 404 and path and said:
                raise NoSuchTicket(f"{NAME} no longer has the ticket, or will not show it")
            why = ": ".join(str(each) for each in said if each).replace(self._password, "***")
            raise http.refused(NAME, answer, f" ({one_line(why)})" if why else "")
        if "result" not in content:
            raise _not_the_api()
        return content["result"]


def _json(answer: requests.Response) -> dict[str, Any]:
    try:
        content = answer.json()
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def _ticket(record: Any) -> Ticket:
    def field(name: str, form: str = "value") -> str:
        return str(record.get(name, {}).get(form) or "")

    try:
        id, number, notes = field("sys_id"), field("number"), field("work_notes", "display_value")
        ticket = Ticket(
            id, one_line(number or id, 40), field("state"), field("correlation_id"), notes
        )
    except AttributeError:
        raise _not_the_api() from None
    if not re.fullmatch(r"\w{32}", id, re.ASCII):
        raise DeliveryError(f"{NAME} does not show the ticket's sys_id; check the account's roles")
    return ticket


def _not_the_api() -> DeliveryError:
    return DeliveryError(
        f"{NAME} did not answer as its Table API does; check `url`, and that the instance is awake"
    )
