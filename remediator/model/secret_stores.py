"""A site's stores of secrets, each behind a brief cache and a time limit."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Self

from remediator.model.errors import UserError
from remediator.model.times import format_duration

RETRY_AFTER = 5.0
"""Seconds for which a failure is given again, without asking the store."""
AT_ONCE = 8
"""How many different secrets are read from one store at the same time."""
_MARGIN = 1.0
"""Lets a reader that keeps to its timeout give its own, better, reason."""
_TICK = 0.25

_stopping: ContextVar[threading.Event | None] = ContextVar("stopping", default=None)


class NotRead(Exception):
    """Why a store did not give a secret. The text holds no secret, and has no final full stop."""


class StoreDown(NotRead):
    """The same would happen with any other path."""


class SecretUnavailable(UserError):
    """A store did not give a secret, but may do so later."""


@contextmanager
def waiting_until(stopping: threading.Event) -> Iterator[None]:
    """Within the block, this thread gives up waiting for a store once `stopping` is set."""
    before = _stopping.set(stopping)
    try:
        yield
    finally:
        _stopping.reset(before)


@contextmanager
def waiting_for(seconds: float) -> Iterator[None]:
    """Like `waiting_until`, for a time that all the lookups in the block share."""
    over = threading.Event()
    timer = threading.Timer(seconds, over.set)
    timer.daemon = True
    timer.start()
    try:
        with waiting_until(over):
            yield
    finally:
        timer.cancel()


def too_slow(what: str, timeout: float) -> str:
    return f"{what} did not answer in {format_duration(timeout)}"


@dataclass(repr=False)
class _Lookup:
    deadline: float
    done: threading.Event = field(default_factory=threading.Event)
    ended_at: float = 0.0
    value: str = ""
    failure: str = ""


class Store:
    """Safe to share between threads. All who want one path at the same time share one lookup.

    Each lookup has a thread of its own, because a socket's timeout does not limit a slow answer.
    """

    def __init__(
        self, read: Callable[[str], str], *, timeout: float, cache: float, settings: object
    ) -> None:
        """`read` gives the secret at a path, or raises `NotRead`."""
        self._read, self._timeout, self._cache = read, timeout, cache
        self.settings = settings
        self._lock = threading.Lock()
        self._places = threading.Semaphore(AT_ONCE)
        self._lookups: dict[str, _Lookup] = {}
        self._outage: _Lookup | None = None

    def get(self, path: str, max_age: float | None = None) -> str:
        lookup = self._current(path, self._cache if max_age is None else min(max_age, self._cache))
        stopping = _stopping.get()
        while not lookup.done.wait(_TICK):
            if time.monotonic() > lookup.deadline:
                self._end(lookup, failure=too_slow("the store", self._timeout))
            elif stopping and stopping.is_set():
                raise NotRead("the work that needed it was stopped")
        if lookup.failure:
            raise NotRead(lookup.failure)
        return lookup.value

    def forget(self, path: str) -> None:
        with self._lock:
            if (known := self._lookups.get(path)) and known.value:
                del self._lookups[path]

    def retire(self) -> None:
        """Release those who wait for it. Their next try goes to the store that has replaced it."""
        with self._lock:
            lookups = list(self._lookups.values())
        for lookup in lookups:
            self._end(lookup, failure="the store's settings changed while it was being asked")

    def _current(self, path: str, max_age: float) -> _Lookup:
        with self._lock:
            now = time.monotonic()
            if known := self._lookups.get(path):
                lasts = RETRY_AFTER if known.failure else max_age
                if now < (known.ended_at + lasts if known.done.is_set() else known.deadline):
                    return known
            if self._outage and now < self._outage.ended_at + RETRY_AFTER:
                return self._outage
            lookup = self._lookups[path] = _Lookup(now + self._timeout + _MARGIN)
        threading.Thread(target=self._run, args=(path, lookup), name="secret", daemon=True).start()
        return lookup

    def _run(self, path: str, lookup: _Lookup) -> None:
        if not self._places.acquire(timeout=self._timeout):
            return self._end(lookup, failure="the store is still busy with other secrets")
        try:
            lookup.deadline = time.monotonic() + self._timeout + _MARGIN
            value = self._read(path)
            self._end(lookup, value, "" if value else "the store gave an empty value")
        except NotRead as error:
            self._end(lookup, failure=str(error))
            if isinstance(error, StoreDown):
                self._outage = lookup
        except Exception as error:  # Its text could quote a token or the secret.
            self._end(lookup, failure=f"reading it failed with {type(error).__name__}")
        finally:
            self._places.release()

    def _end(self, lookup: _Lookup, value: str = "", failure: str = "") -> None:
        with self._lock:
            if not lookup.done.is_set():
                lookup.value, lookup.failure, lookup.ended_at = value, failure, time.monotonic()
                lookup.done.set()


@dataclass
class _InUse:
    by_name: Mapping[str, Store]


class Stores:
    """The stores of one site. Each of the site's references holds this object, so no table of
    stores is shared by a whole process."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        """The names come first, because the settings that define the stores also refer to them."""
        self.names = frozenset(names)
        self._in_use = _InUse({})

    def __deepcopy__(self, _: object) -> Self:
        return self

    def define(self, stores: Mapping[str, Store]) -> None:
        self._in_use.by_name = stores

    def is_invalid(self, name: str) -> bool:
        """Whether the settings name this store, but have a mistake in it."""
        return name in self.names and name not in self._in_use.by_name

    def succeed(self, earlier: "Stores") -> None:
        """Take the place of the stores from before a reload, also in references that live on.

        A store whose settings are unchanged keeps its cache and its login.
        """
        if not (self.names and earlier.names):
            return
        old, new = earlier._in_use.by_name, self._in_use.by_name
        same = {x: old[x] for x in old.keys() & new.keys() if old[x].settings == new[x].settings}
        self._in_use = earlier._in_use
        self.define({**new, **same})
        for name in old.keys() - same.keys():
            old[name].retire()

    def look_up(self, name: str, max_age: float | None = None) -> str:
        """`name` is STORE:PATH. A cached value is not used if it is older than `max_age`."""
        store, _, path = name.partition(":")
        try:
            if not (found := self._in_use.by_name.get(store)):
                raise NotRead(f"`secrets` in the settings has no valid store named `{store}`")
            return found.get(path, max_age)
        except NotRead as error:
            raise SecretUnavailable(f"${{{name}}} could not be read: {error}") from None

    def forget(self, name: str) -> None:
        store, _, path = name.partition(":")
        if found := self._in_use.by_name.get(store):
            found.forget(path)


NO_STORES = Stores()
