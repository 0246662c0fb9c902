"""References to secrets, and how they are told apart from ordinary data of the same shape."""

from typing import Annotated, Any

from pydantic import AfterValidator, SerializerFunctionWrapHandler, ValidationInfo, WrapSerializer

from remediator.model.base import STORED
from remediator.model.errors import UserError
from remediator.model.secret_stores import NO_STORES, Stores

MARK = "$reference"


class Reference(dict[str, list[str]]):
    """A text that contains secrets, as a list in which literal parts and secret names alternate.

    A reference is recognised by its type, not its shape, so JSON and templates cannot forge one.
    """

    def __init__(self, parts: list[str], stores: Stores = NO_STORES) -> None:
        super().__init__({MARK: parts})
        self.stores = stores
        """Only a var of the loaded inventory has any, and not its rendered or stored copies."""


def _is_shaped_like_one(value: Any) -> bool:
    parts = value.get(MARK) if isinstance(value, dict) and len(value) == 1 else None
    return (
        isinstance(parts, list)
        and len(parts) % 2 == 1
        and all(isinstance(part, str) for part in parts)
    )


def has_look_alike(value: Any) -> bool:
    """Whether the value contains ordinary data that would be read as a reference once stored."""
    if _is_shaped_like_one(value):
        return not isinstance(value, Reference)
    items = value.values() if isinstance(value, dict) else value
    return isinstance(value, dict | list | tuple) and any(map(has_look_alike, items))


def _restored(value: Any) -> Any:
    if _is_shaped_like_one(value):
        return Reference(value[MARK])
    if isinstance(value, dict):
        return {key: _restored(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_restored(item) for item in value]
    return value


def _checked(values: dict[str, Any]) -> dict[str, Any]:
    for name, value in values.items():
        if has_look_alike(value):
            raise UserError(
                f"`{name}` holds a map with the key `{MARK}`, which is reserved. "
                "For a secret, write ${NAME} in a var of the inventory."
            )
    return values


def _read(values: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    if info.context is STORED:
        return {name: _restored(value) for name, value in values.items()}
    return _checked(values)


def _write(values: dict[str, Any], write: SerializerFunctionWrapHandler) -> Any:
    # Check again on writing, because `model_copy` skips validation.
    return write(_checked(values))


Values = Annotated[dict[str, Any], AfterValidator(_read), WrapSerializer(_write)]
"""A field whose references are still references after it has been stored as JSON.

JSON keeps only their shape, so data of that shape is refused when the model is made or written.
`model_validate` trusts the shape: check outside data with `has_look_alike` before giving it that.
"""
