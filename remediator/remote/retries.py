"""Trying again what failed in a way that may pass."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, stop_after_attempt, wait_random_exponential

from remediator.remote.errors import RemoteError
from remediator.remote.pool import Stop

T = TypeVar("T")


def _may_pass(state: RetryCallState) -> bool:
    safe, give_up = state.args
    error = state.outcome and state.outcome.exception()
    return isinstance(error, RemoteError) and error.transient and safe(error) and not give_up()


# One for all calls. Each has a `threading.local`, and to free one Python visits every thread:
# a tenth of the CPU of a daemon with 1,000 nodes.
_RETRYING = Retrying(
    retry=_may_pass,
    stop=stop_after_attempt(3),
    wait=wait_random_exponential(multiplier=0.2, max=1),
    reraise=True,
)


def retried(work: Callable[[], T], safe: Callable[[RemoteError], bool], give_up: Stop) -> T:
    """Three tries, with backoff and jitter."""
    try:
        return _RETRYING(lambda *_: work(), safe, give_up)
    except RemoteError as error:
        error.__traceback__ = None  # tenacity's frames and the error are a reference cycle.
        raise
