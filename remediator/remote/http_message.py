"""Turns the parameters of `http.request` into the request that is sent, or the one that is shown.

No error quotes a value, because any of them can hold a secret.
"""

import json
import re
import uuid
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, urlencode, urlsplit

from remediator import __version__
from remediator.model.errors import UserError
from remediator.model.secrets import names_in, reveal
from remediator.model.values import listed

LONGEST = 64_000
"""The most characters in a request's URL, headers and body together. An approver sees them all."""
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_WHOLE_URL = "`url` must be a whole http:// or https:// URL"


@dataclass(frozen=True, repr=False)
class Request:
    method: str
    url: str
    headers: dict[str, str]
    body: str | None

    def __str__(self) -> str:
        lines = [f"{self.method} {self.url}", *(": ".join(each) for each in self.headers.items())]
        return "\n".join([*lines, *(["", self.body] if self.body else [])])


def to_send(parameters: Mapping[str, Any], secrets: Mapping[str, str]) -> Request:
    """Raises UserError if the request cannot be sent exactly as it is shown."""
    given = reveal(dict(parameters), secrets)
    request = _built(given, basic_token(given))
    if request.method not in _METHODS:
        raise UserError(f"`method` must be one of {', '.join(_METHODS)}")
    if len(str(request)) > LONGEST:
        raise UserError(f"the request has more than {LONGEST:,} characters")
    if re.search("[\ud800-\udfff]", str(request)):
        raise UserError("the request holds text that is not Unicode")
    _check_url(request.url)
    for name, value in request.headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise UserError("a header's name is made of letters, digits and hyphens")
        if name.lower() in ("content-length", "transfer-encoding", "connection", "upgrade"):
            raise UserError(f"the header {name} cannot be set; remove it")
        if not re.fullmatch(r"[\t -~]*", value):
            raise UserError(f"the header {name} holds a line break, or a character outside ASCII")
    return request


def to_show(parameters: Mapping[str, Any]) -> str:
    """The request with `${NAME}` for each secret."""
    # Letters and digits pass unchanged through the encodings of a query and of JSON.
    marks = {name: uuid.uuid4().hex for name in names_in(dict(parameters))}
    given = reveal(dict(parameters), marks)
    text = str(_built(given, f"({_account(given)}, in Base64)"))
    for name, mark in marks.items():
        text = text.replace(mark, f"${{{name}}}")
    return text


def basic_token(given: Mapping[str, Any]) -> str:
    return b64encode(_account(given).encode(errors="replace")).decode()


def _account(given: Mapping[str, Any]) -> str:
    return ":".join(_text(key, given.get(key)) for key in ("username", "password"))


def _built(given: Mapping[str, Any], basic: str) -> Request:
    body, own = None, {"User-Agent": f"Remediator/{__version__}", "Accept-Encoding": "identity"}
    if given.get("json") is not None:
        if given.get("body") is not None:
            raise UserError("give either `body` or `json`, and not both")
        body = json.dumps(given["json"], ensure_ascii=False)
        own["Content-Type"] = "application/json"
    elif given.get("body") is not None:
        body = _text("body", given["body"])
        own["Content-Type"] = "text/plain; charset=utf-8"
    if given.get("username") is not None or given.get("password") is not None:
        own["Authorization"] = f"Basic {basic}"
    headers = {name: _text("headers", x).strip(" \t") for name, x in _map(given, "headers").items()}
    named = {name.lower() for name in headers}
    if len(named) < len(headers) or ("authorization" in named and "Authorization" in own):
        raise UserError("a header is given twice")
    headers |= {name: value for name, value in own.items() if name.lower() not in named}
    url = _text("url", given.get("url"))
    query = _map(given, "query").items()
    if pairs := [(name, _text("query", x)) for name, values in query for x in listed(values)]:
        url += "&" if "?" in url else "?"
        url += urlencode(pairs, quote_via=quote, errors="replace")
    method = _text("method", given.get("method")).upper() or ("GET" if body is None else "POST")
    return Request(method, url, headers, body)


def _map(given: Mapping[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(value := given.get(key) or {}, dict):
        raise UserError(f"`{key}` needs keys and values")
    return value


def _text(key: str, value: Any) -> str:
    if isinstance(value, dict | list):
        instead = "; give a map as `json`" if key == "body" else ""
        raise UserError(f"`{key}` needs text where it has a list or a map{instead}")
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _check_url(url: str) -> None:
    """Refuses what a reader, a proxy and a server might each take to mean another place."""
    if not re.fullmatch(r"[!-~]*", url) or re.search(r"[\\#]", url):
        raise UserError(
            "`url` holds a space, a backslash, a `#` or a character outside ASCII;"
            " put the value through `| urlencode`, or give it under `query`"
        )
    try:
        parts = urlsplit(url)
        (parts.hostname or "").encode("idna")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise UserError(_WHOLE_URL)
    except ValueError:
        raise UserError(_WHOLE_URL) from None
    if "@" in parts.netloc:
        raise UserError("`url` has an `@` before its host; give `username` and `password` instead")
    if {".", ".."} & set(re.split(r"[/\\;]", unquote(parts.path))):
        raise UserError("`url` has `.` or `..` in its path")
