"""A playbook's own script, as the `powershell` action is given it."""

import json
from collections.abc import Mapping
from typing import Any

from remediator.model.secrets import conceal

OWN_SCRIPT = "powershell"
LITERAL_KEYS = ("script", "file", "include", "contents")
"""The parameters that hold or name PowerShell, and so are never templates."""


def describe(parameters: Mapping[str, Any], place: str) -> list[str]:
    """What running the script on `place` does, as a plan shows it."""
    changes = [f"Run this script on {place}:\n{parameters['script'].strip()}"]
    if given := conceal(parameters.get("parameters")):
        changes.append(f"With the parameters {json.dumps(given, ensure_ascii=False, default=str)}")
    return changes
