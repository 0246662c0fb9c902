"""Retries calls that fail with a transient error."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, stop_after_attempt, wait_random_exponential

from remediator.remote.errors import RemoteError
from remediator.remote.pool import Stop

T = TypeVar("T")


def _should_retry(state: RetryCallState) -> bool:
    safe, give_up = state.args
    error = state.outcome and state.outcome.exception()
    return isinstance(error, RemoteError) and error.transient and safe(error) and not give_up()


# Shared by all calls. Each `Retrying` has a `threading.local`, and Python visits every thread to
# free one. One per call would take a tenth of the CPU time of a daemon with 1,000 nodes.
_RETRYING = Retrying(
    retry=_should_retry,
    stop=stop_after_attempt(3),
    wait=wait_random_exponential(multiplier=0.2, max=1),
    reraise=True,
)


def retried(work: Callable[[], T], safe: Callable[[RemoteError], bool], give_up: Stop) -> T:
    """Try up to three times, with backoff and jitter, if the error is transient and `safe`."""
    try:
        return _RETRYING(lambda *_: work(), safe, give_up)
    except RemoteError as error:
        error.__traceback__ = None  # tenacity's frames and the error are a reference cycle.
        raise
