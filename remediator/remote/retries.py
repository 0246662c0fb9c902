"""Trying again what failed in a way that may pass."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from remediator.remote.errors import RemoteError
from remediator.remote.link import Stop

T = TypeVar("T")


def retried(work: Callable[[], T], safe: Callable[[RemoteError], bool], give_up: Stop) -> T:
    """Three tries, with backoff and jitter."""
    retrying = Retrying(
        retry=retry_if_exception(
            lambda e: isinstance(e, RemoteError) and e.transient and safe(e) and not give_up()
        ),
        stop=stop_after_attempt(3),
        wait=wait_random_exponential(multiplier=0.2, max=1),
        reraise=True,
    )
    # tenacity leaves two reference cycles: through the error's frames, and through its own state.
    try:
        return retrying(work)
    except RemoteError as error:
        error.__traceback__ = None
        raise
    finally:
        retrying.iter_state.reset()
