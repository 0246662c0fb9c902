"""One request to a service, with a deadline, and its failures in words that quote no URL."""

from functools import partial
from typing import Any

import requests
from urllib3.exceptions import ReadTimeoutError

from remediator import __version__
from remediator.chats.base import TIMEOUT, DeliveryError
from remediator.chats.waiting import retry_after, too_slow, within


def request(service: str, place: str, method: str, url: str, **options: Any) -> requests.Response:
    """Raises `DeliveryError` if there is no answer. A redirect is not followed."""
    options["headers"] = {"User-Agent": f"Remediator/{__version__}"} | options.get("headers", {})
    send = partial(requests.request, method, url, timeout=TIMEOUT, allow_redirects=False, **options)
    try:
        return within(TIMEOUT, service, send, place)
    except requests.RequestException as error:
        raise unanswered(service, error) from None


def unanswered(service: str, error: requests.RequestException) -> DeliveryError:
    # requests calls it a connection error if the answer stops after its headers.
    if isinstance(error, requests.Timeout) or ReadTimeoutError in map(type, error.args):
        return too_slow(service)
    if isinstance(error, requests.exceptions.SSLError):
        return DeliveryError(f"{service} has a certificate that is not trusted, or TLS failed")
    return DeliveryError(f"{service} could not be reached, or broke the connection")


def wait_of(answer: requests.Response) -> float:
    """The seconds to hold the route for. A 429 always holds it, even if it names no time."""
    asked = retry_after(answer.headers.get("Retry-After")) if answer.status_code >= 400 else 0
    return max(asked, 1) if answer.status_code == 429 else asked


def refused(service: str, answer: requests.Response, more: str = "") -> DeliveryError:
    text = f"{service} refused it with HTTP {answer.status_code}{more}"
    return DeliveryError(text, wait_of(answer))
