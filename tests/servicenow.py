"""A stand-in for the `incident` table of ServiceNow's Table API, as a new instance has it.

    with ServiceNow() as snow:
        site.set(notify=[snow.route()])
        ...
        [ticket] = snow.tickets    # ticket["state"], ticket["close_code"], ticket["notes"]

It follows the Table API's reference. That does not say what happens to a record with a `sys_id`
that is taken, so the refusal is as other clients have recorded it.
"""

import re
from base64 import b64encode
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

from tests.services import Service

USERNAME, PASSWORD = "remediator", "snow-pässword"
STATES = {
    "1": "New",
    "2": "In Progress",
    "3": "On Hold",
    "6": "Resolved",
    "7": "Closed",
    "8": "Canceled",
}
CLOSE_CODES = (
    "Duplicate",
    "Known error",
    "No resolution provided",
    "Resolved by caller",
    "Resolved by change",
    "Resolved by problem",
    "Resolved by request",
    "Solution provided",
    "User error",
    "Workaround provided",
)
# Longer text is cut without an error, and a field that the table lacks is ignored.
LENGTHS = {"short_description": 160, "description": 4000, "close_notes": 4000} | dict.fromkeys(
    ("correlation_id", "correlation_display", "state", "close_code", "urgency", "impact"), 100
)
LENGTHS |= dict.fromkeys(("assignment_group", "assigned_to", "caller_id", "category"), 40)


def _failure(status, message, detail):
    return status, {"error": {"message": message, "detail": detail}, "status": "failure"}


class ServiceNow(Service):
    def __init__(self):
        super().__init__()
        self.tickets, self.password = [], PASSWORD
        self.read_only = set()
        """Fields that the account may not write. They are left as they are, with no error."""

    def route(self, **keys):
        return {"servicenow": {"url": self.url, "username": USERNAME, "password": PASSWORD} | keys}

    def respond(self, request):
        login = b64encode(f"{USERNAME}:{self.password}".encode()).decode()
        if request.headers.get("Authorization") != f"Basic {login}":
            return _failure(401, "User Not Authenticated", "Required to provide Auth information")
        url = urlsplit(request.path)
        options = dict(parse_qsl(url.query))
        path = re.fullmatch(r"/api/now(?:/v[12])?/table/incident(?:/(\w+))?", url.path)
        if path is None:
            return _failure(400, "Requested URI does not represent any resource", None)
        if path[1] is None and request.method == "GET":
            found = self._query(options.get("sysparm_query", ""))
            found = found[: int(options.get("sysparm_limit", 10000))]
            return 200, {"result": [_shown(each, options) for each in found]}
        if path[1] is None:
            return self._insert(request.json, options)
        ticket = next((each for each in self.tickets if each["sys_id"] == path[1]), None)
        if ticket is None:
            why = "Record doesn't exist or ACL restricts the record retrieval"
            return _failure(404, "No Record found", why)
        if request.method != "GET" and (refusal := self._write(ticket, request.json)):
            return refusal
        return 200, {"result": _shown(ticket, options)}

    def _query(self, text):
        """A condition on a field that does not exist is left out."""
        conditions = [part.partition("=")[::2] for part in text.split("^")]
        known = [(name, value) for name, value in conditions if name in (*LENGTHS, "sys_id")]
        return [x for x in self.tickets if all(x[name] == value for name, value in known)]

    def _insert(self, fields, options):
        ticket = dict.fromkeys(LENGTHS, "") | {
            "sys_id": ("sys_id" not in self.read_only and fields.get("sys_id")) or uuid4().hex,
            "number": f"INC{10001 + len(self.tickets):07}",
            "state": "1",
            "notes": [],
        }
        if any(each["sys_id"] == ticket["sys_id"] for each in self.tickets):
            why = f"Error during insert of incident ({ticket['number']})"
            return _failure(403, "Operation Failed", why)
        if refusal := self._write(ticket, fields):
            return refusal
        self.tickets.append(ticket)
        return 201, {"result": _shown(ticket, options)}

    def _write(self, ticket, fields):
        if ticket["state"] in ("7", "8"):
            why = "ACL Exception Update Failed due to security constraints"
            return _failure(403, "Operation Failed", why)
        allowed = LENGTHS.keys() & fields.keys() - self.read_only
        new = ticket | {name: str(fields[name])[: LENGTHS[name]] for name in allowed}
        explained = new["close_code"] in CLOSE_CODES and new["close_notes"]
        if new["state"] in ("6", "7") and not explained:
            why = "Data Policy Exception: The following fields are mandatory: Resolution code"
            return _failure(403, "Operation Failed", why)
        ticket.update(new)
        if fields.get("work_notes"):
            ticket["notes"].append(fields["work_notes"])
        return None


def _shown(ticket, options):
    values = {name: x for name, x in ticket.items() if name != "notes"} | {"work_notes": ""}
    journal = (f"2026-01-01 00:00:00 - {USERNAME} (Work notes)\n{x}\n\n" for x in ticket["notes"])
    displayed = values | {
        "state": STATES[ticket["state"]],
        "work_notes": "".join(reversed([*journal])),
    }
    both = {name: {"display_value": displayed[name], "value": values[name]} for name in values}
    forms = {"false": values, "true": displayed, "all": both}
    shown = forms[options.get("sysparm_display_value", "false")]
    wanted = options.get("sysparm_fields", ",".join(shown)).split(",")
    return {name: shown[name] for name in wanted if name in shown}
