"""Keeps sessions out of reference cycles, which only a full garbage collection would free."""

from collections.abc import Callable
from typing import Any
from weakref import WeakMethod


def weakly(method: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a bound method without keeping its object alive, for a hook stored on that object."""
    reference = WeakMethod(method)

    def call(*arguments: Any, **options: Any) -> Any:
        alive = reference()
        assert alive
        return alive(*arguments, **options)

    return call
