"""JSON Schemas of the site's files, which editors use to complete and check keys."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from pydantic import BaseModel

from remediator.actions.declaration import (
    ActionDeclaration,
    Catalogue,
    Definition,
    ProbeDeclaration,
)
from remediator.config.inventory_files import InventoryFile
from remediator.config.playbook import Playbook
from remediator.config.playbook_tests import PlaybookTests
from remediator.config.settings import Settings
from remediator.detect.conditions.condition import KINDS
from remediator.detect.conditions.keys import ProbeKeys
from remediator.model.times import format_duration


class Kind(StrEnum):
    SETTINGS = "settings"
    INVENTORY = "inventory"
    PLAYBOOK = "playbook"
    TEST = "test"
    ACTION = "action"
    PROBE = "probe"


_MODELS: dict[Kind, type[BaseModel]] = {
    Kind.SETTINGS: Settings,
    Kind.INVENTORY: InventoryFile,
    Kind.PLAYBOOK: Playbook,
    Kind.TEST: PlaybookTests,
    Kind.ACTION: ActionDeclaration,
    Kind.PROBE: ProbeDeclaration,
}


def schema(kind: Kind, catalogue: Catalogue) -> dict[str, Any]:
    made = _MODELS[kind].model_json_schema()
    parts = made.get("$defs", {})
    for part in parts.values():
        for key in part.get("properties", {}).values():
            if "default" in key:
                key["default"] = _as_written(key["default"], key, parts)
    if kind == Kind.INVENTORY:
        # A node is named by its key, which is also its address unless it has one.
        del parts["Node"]["properties"]["name"], parts["Node"]["required"]
    if kind == Kind.PLAYBOOK:
        made["required"].remove("name")
        _add_catalogue(parts, catalogue)
    if kind == Kind.TEST:
        made["required"].remove("playbook")
    if kind in (Kind.SETTINGS, Kind.INVENTORY):
        made["type"] = ["object", "null"]  # A file of comments alone.
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **made}


def _as_written(default: Any, key: dict[str, Any], parts: dict[str, Any]) -> Any:
    """A default as a user would write it. The models hold a duration's default in seconds."""
    if isinstance(default, dict) and "$ref" in key:
        inner = parts[key["$ref"].rpartition("/")[2]]["properties"]
        return {name: _as_written(value, inner[name], parts) for name, value in default.items()}
    is_duration = key.get("type") == "string" and isinstance(default, int | float)
    return format_duration(default) if is_duration else default


def _add_catalogue(parts: dict[str, Any], catalogue: Catalogue) -> None:
    """Adds the names of actions and probes, and their parameters, to a playbook's schema.

    The names are only suggestions, because the site may add an action after the schema is saved.
    """
    probing = [key for key, kind in KINDS.items() if issubclass(kind, ProbeKeys)]
    named: list[tuple[str, str, Mapping[str, Definition]]]
    named = [(part, "action", catalogue.actions) for part in ("Step", "Rollback")]
    named += [(part, key, catalogue.probes) for part in ("Condition", "Verify") for key in probing]
    for part, key, definitions in named:
        parts[part]["properties"][key]["examples"] = sorted(definitions)
        for name, definition in definitions.items():
            declared = definition.declaration.parameters
            given = {
                "properties": {
                    key: {"description": each.summary} for key, each in declared.items()
                },
                "additionalProperties": False,
            }
            parts[part].setdefault("allOf", []).append(
                {
                    "if": {"properties": {key: {"const": name}}, "required": [key]},
                    "then": {"properties": {"with": given}},
                }
            )
