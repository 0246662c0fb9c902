"""Calls the heartbeat URL, so that an external monitoring service notices if the daemon stops."""

import logging
import threading
import time
from functools import partial

import requests

from remediator.chats.base import DeliveryError
from remediator.chats.waiting import within
from remediator.engine.controller import Controller
from remediator.model.errors import UserError
from remediator.model.secrets import Secret
from remediator.store import controllers

log = logging.getLogger(__name__)

TIMEOUT = 10.0
# The first matching type is used. The exceptions' own messages would quote the secret URL.
_CAUSES: dict[type[Exception], str] = {
    requests.exceptions.SSLError: "TLS failed, or its certificate is not trusted",
    requests.Timeout: f"it did not answer within {TIMEOUT:g} s",
    ValueError: "it is not a whole http:// or https:// URL",
    OSError: "the connection failed",
}


class Heartbeat:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._rounds = self._rounds_seen = 0
        self._called_at = float("-inf")
        self._trouble: str | None = None

    def round_ended(self) -> None:
        self._rounds += 1

    def call_if_due(self, stopping: threading.Event) -> None:
        """Calls only if the main loop advances, vital jobs work and the database is writable."""
        before, self._rounds_seen = self._rounds_seen, self._rounds
        wanted = self._controller.site.settings.heartbeat
        if wanted is None or self._rounds_seen == before or stopping.is_set():
            return
        if time.monotonic() < self._called_at + wanted.every:
            return
        if self._controller.supervisor.vital_trouble():
            return
        with self._controller.db.write() as tx:
            controllers.beat(tx, self._controller.id, daemon=True)
        self._called_at = time.monotonic()
        trouble = call(wanted.url)
        if trouble and trouble != self._trouble:
            log.warning("The heartbeat URL was not reached: %s.", trouble)
        elif self._trouble and not trouble:
            log.info("The heartbeat URL is reached again.")
        self._trouble = trouble


def call(url: Secret) -> str | None:
    """Call the URL. Returns what went wrong, without any part of the URL, or None on success."""
    try:
        return within(TIMEOUT, "the heartbeat URL", partial(_get, url.reveal()))
    except DeliveryError:
        return _CAUSES[requests.Timeout]
    except UserError as error:
        return str(error)
    except tuple(_CAUSES) as error:
        return next(cause for kind, cause in _CAUSES.items() if isinstance(error, kind))


def _get(url: str) -> str | None:
    with requests.get(url, timeout=TIMEOUT, stream=True) as answer:
        return None if answer.ok else f"it answered HTTP {answer.status_code}"
