"""Lets small writes from many threads share a transaction, so that they wait for the disk once.

Nothing waits for company: a group is whatever came while the one before it was being committed.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

log = logging.getLogger(__name__)

T = TypeVar("T")
Begin = Callable[[], AbstractContextManager[Connection]]
Fence = Callable[[Connection], None]
"""Only reads, and raises to refuse a write."""


@dataclass(eq=False)
class _Write:
    fence: Fence
    work: Callable[[Connection], Any]
    tried: bool = False
    committed: bool = False
    result: Any = None


class GroupCommit:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[_Write] = []
        self._committing = False

    def run(self, begin: Begin, fence: Fence, work: Callable[[Connection], T]) -> T:
        """Returns once `work` is committed. If its group fails, it is run again by itself."""
        mine, group = _Write(fence, work), []
        with self._changed:
            self._waiting.append(mine)
            self._changed.wait_for(lambda: mine.tried or not self._committing)
            if not mine.tried:
                group, self._waiting, self._committing = self._waiting, [], True
        if group:
            self._commit(begin, group)
        if mine.committed:
            result: T = mine.result
            return result
        with begin() as tx:
            fence(tx)
            return work(tx)

    def _commit(self, begin: Begin, group: list[_Write]) -> None:
        committed: list[_Write] = []
        try:
            with begin() as tx:
                allowed = [write for write in group if _may_write(tx, write, alone=not group[1:])]
                for write in allowed:
                    write.result = write.work(tx)
            committed = allowed
        except Exception:
            if len(group) == 1:
                raise
            log.debug("A group of writes failed, so each is tried by itself.", exc_info=True)
        finally:
            with self._changed:
                for write in group:
                    write.tried, write.committed = True, write in committed
                self._committing = False
                self._changed.notify_all()


def _may_write(tx: Connection, write: _Write, *, alone: bool) -> bool:
    """When thousands of leases move at once, their refusals must not break up every group."""
    try:
        write.fence(tx)
    except Exception as error:
        if alone or isinstance(error, SQLAlchemyError):
            raise
        return False
    return True
