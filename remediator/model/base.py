"""The base of every model that is read from a file or stored as JSON."""

import hashlib
import json
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

STORED = object()
"""The validation context which says that a model is being read from storage, not newly made."""

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", serialize_by_alias=True, defer_build=True
    )

    @classmethod
    def model_validate(cls, obj: Any, **options: Any) -> Self:
        options.setdefault("context", STORED)
        return super().model_validate(obj, **options)

    def as_json(self) -> dict[str, Any]:
        """The model as JSON for people to read. Fields that have their default are left out."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def as_stored(self) -> dict[str, Any]:
        """The model as JSON with every field, so that changing a default cannot alter stored
        data."""
        return self.model_dump(mode="json")


def canonical(value: Any) -> str:
    """The canonical JSON text of a value, for hashing and comparing."""
    return _CANONICAL.encode(value)


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
