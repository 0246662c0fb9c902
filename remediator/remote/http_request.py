"""The action `http.request`, which the controller plans and sends itself."""

import re
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass
from http.client import responses
from typing import Any

from remediator.config.site import Site
from remediator.model.authorities import SYSTEM, system_context
from remediator.model.base import sha256
from remediator.model.errors import UserError
from remediator.model.files import UnreadableFile, read_text
from remediator.model.json_data import parse_json
from remediator.model.plans import HTTP_REQUEST, Call, Operation, Plan, Result, Status
from remediator.model.secret_stores import SecretUnavailable
from remediator.model.secrets import conceal, names_in, pattern_for, reveal, secrets_of
from remediator.model.text import clip, one_line, printable
from remediator.model.values import listed
from remediator.remote.credentials import not_sent
from remediator.remote.errors import NotSent
from remediator.remote.http_exchange import Answer, NoAnswer, connect, exchange
from remediator.remote.http_masking import Masking
from remediator.remote.http_message import Request, basic_token, to_send, to_show
from remediator.remote.jobs import OUTPUT_LIMIT


@dataclass(frozen=True, repr=False)
class _Prepared:
    request: Request
    good: set[int]
    tls: ssl.SSLContext | None
    ca_hash: str
    masking: Masking


def plan(site: Site, node: str, call: Call) -> Plan:
    """Asks nobody: even a connection to the server waits until the plan is approved."""
    action = site.catalogue.actions[HTTP_REQUEST]
    head: dict[str, Any] = {"host": node, "call": call, "script_hash": action.script_hash}
    try:
        prepared = _prepare(site, node, call)
    except SecretUnavailable as error:
        # As `cannot`, a store's short outage would move a ladder on to a harsher rung.
        raise not_sent("The request cannot be planned", error) from None
    except UserError as error:
        return Plan(**head, status="cannot", reason=f"The request cannot be sent: {error}.")
    changes = [f"Send this request from the controller:\n{to_show(call.parameters)}"]
    if prepared.ca_hash:
        changes.append(f"Trust only the authorities in {conceal(call.parameters['ca'])}")
    data = {"ca": prepared.ca_hash}
    return Plan(**head, status="change", changes=changes, risk=action.declaration.risk, data=data)


def send(site: Site, operation: Operation, timeout: float) -> Result:
    planned, deadline = operation.plan, time.monotonic() + timeout
    name = one_line(to_show(planned.call.parameters).partition("\n")[0])
    try:
        prepared = _as_planned(site, planned)
        _check_time(operation)
        with connect(prepared.request.url, prepared.tls, deadline) as connection:
            _check_time(operation)
            answer = exchange(connection, prepared.request, deadline)
    except (UserError, NotSent) as error:
        return Result(status=Status.NOT_SENT, summary=f"{name} was not sent: {error}.")
    except NoAnswer as error:
        return Result(status=Status.LOST, summary=f"{name} may have been received, but {error}.")
    return _result(name, answer, prepared)


def _check_time(operation: Operation) -> None:
    if time.time() > operation.expires_at:
        raise NotSent("the time in which it could begin has passed")


def _as_planned(site: Site, planned: Plan) -> _Prepared:
    if planned.status != "change":
        raise NotSent("its plan has no changes")
    if planned.binding not in (None, site.binding(planned)):
        raise NotSent(f"the action, or the inventory's entry for {planned.host}, has changed")
    prepared = _prepare(site, planned.host, planned.call)
    if prepared.ca_hash != planned.data["ca"]:
        raise NotSent("the file that `ca` names has changed since the plan")
    return prepared


def _prepare(site: Site, node: str, call: Call) -> _Prepared:
    given = call.parameters
    # In a body or a query, such text may be data that came from a node.
    for key in ("url", "headers", "username", "password"):
        literal = reveal(given.get(key), dict.fromkeys(names_in(given), ""))
        if typed := pattern_for(site.stores).search(str(literal)):
            raise UserError(
                f"`{key}` holds the text {typed[0]}, which is not a secret here; put"
                f" `token: {typed[0]}` among the vars of the inventory, and write {{{{ token }}}}"
            )
    entry = site.inventory.with_secrets_of(site.inventory.node(node), call.secrets_of)
    secrets = secrets_of(site.inventory.all_vars(entry), given)
    request = to_send(given, secrets)
    tls, ca_hash = _trust(site, request, given.get("ca"))
    hidden = dict(secrets)
    if names := sorted(names_in([given.get("username"), given.get("password")])):
        hidden[f"{names[0]} in Base64"] = basic_token(reveal(given, secrets))
    return _Prepared(request, _good(given.get("ok_status_codes")), tls, ca_hash, Masking(hidden))


def _good(given: Any) -> set[int]:
    if given is None:
        return set(range(200, 300))
    codes = [str(code) for code in listed(given)]
    if not codes or not all(re.fullmatch(r"[2-5][0-9][0-9]", code) for code in codes):
        raise UserError("`ok_status_codes` needs codes from 200 to 599, as in [200, 404]")
    return set(map(int, codes))


def _trust(site: Site, request: Request, ca: Any) -> tuple[ssl.SSLContext | None, str]:
    if not request.url.lower().startswith("https:"):
        if ca:
            raise UserError("`ca` needs an https:// URL")
        return None, ""
    if not ca:
        return ssl.create_default_context(), ""
    if ca == SYSTEM:
        return system_context(), ""
    if not isinstance(ca, str):
        raise UserError("`ca` needs the path of a file")
    try:
        text = read_text(site.root / ca)
        # Unlike `create_default_context`, this never falls back to the controller's own list.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=text.encode("ascii", "ignore").decode())
    except UnreadableFile as error:
        raise UserError(f"`ca`, {ca}: {error.cause}") from None
    except (ssl.SSLError, ValueError):
        raise UserError(f"`ca`, {ca}, holds no certificate in PEM format") from None
    return context, sha256(text)


def _result(name: str, answer: Answer, prepared: _Prepared) -> Result:
    output, data = printable(prepared.masking.text(answer.text)), None
    if len(answer.text) <= OUTPUT_LIMIT:
        with suppress(ValueError):
            data = prepared.masking.data(parse_json(answer.text))
    good = answer.status in prepared.good
    summary = f"{name} was answered with {answer.status} {responses.get(answer.status, '')}".strip()
    if answer.trouble:
        summary += f". The answer's body {answer.trouble}, so it is left out."
    elif not good and 300 <= answer.status < 400:
        summary += ". A redirect is never followed, so give the URL that it leads to."
    elif not good and output.strip():
        summary += f": {one_line(output)}"
    else:
        summary += "."
    return Result(
        status=Status.APPLIED if good else Status.FAILED,
        summary=summary,
        output=clip(output, OUTPUT_LIMIT),
        value={"status": answer.status, "json": data},
    )
