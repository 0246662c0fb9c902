"""Calls to a Matrix homeserver, each with a deadline."""

from typing import Any
from urllib.parse import quote

import requests

from remediator.chats.base import TIMEOUT, DeliveryError
from remediator.chats.matrix import MatrixBot
from remediator.chats.waiting import UNSTATED_WAIT, retry_after, too_slow, within

_ADVICE = {
    "M_UNKNOWN_TOKEN": "check `token`",
    "M_FORBIDDEN": "invite the bot to the room, and let it post",
    "M_NOT_FOUND": "check the room's address",
}


class MatrixError(DeliveryError):
    """The server understood the request and refused it, so a retry would not help."""


class Client:
    def __init__(self, login: MatrixBot) -> None:
        self._base = login.homeserver.rstrip("/")
        self._token = login.token.reveal()

    def call(self, method: str, *path: str, body: Any = None, **query: Any) -> Any:
        url = "/".join([self._base, "_matrix/client", *(quote(part, safe="") for part in path)])
        headers = {"Authorization": f"Bearer {self._token}"}
        seconds = TIMEOUT + query.get("timeout", 0) / 1000

        def send() -> requests.Response:
            return requests.request(
                method, url, params=query, json=body, headers=headers, timeout=seconds
            )

        try:
            response = within(seconds, self._base, send)
        except requests.ReadTimeout:
            raise too_slow(self._base) from None
        except requests.RequestException:
            raise DeliveryError(f"{self._base} could not be reached") from None
        try:
            answer = response.json()
        except requests.JSONDecodeError:
            answer = None
        if response.ok and answer is not None:
            return answer
        raise self._error(response, answer)

    def _error(self, response: requests.Response, answer: Any) -> DeliveryError:
        wait = retry_after(response.headers.get("Retry-After"))
        match answer:
            case {"retry_after_ms": int(milliseconds)} if not wait:
                wait = max(milliseconds / 1000, 0)
        # A proxy in front of the server may limit us too, and does not answer in JSON.
        if response.status_code == 429:
            return DeliveryError("Matrix asks us to slow down", wait or UNSTATED_WAIT)
        if not isinstance(answer, dict):
            return DeliveryError(f"no Matrix server answers at {self._base}", wait)
        code = str(answer.get("errcode", response.status_code))[:60]
        said = f"Matrix says {code}{f': {_ADVICE[code]}' if code in _ADVICE else ''}"
        if response.status_code in (400, 403, 404):
            return MatrixError(said)
        return DeliveryError(said, wait)
