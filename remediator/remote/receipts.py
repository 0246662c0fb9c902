"""What a receipt holds: a line for the claim, and then a line for the result.

From version 2 each line is JSON in UTF-8, and the claim gives the version. In version 3 a result
may also have a `value` and a `log`. In version 1 each line is in Base64, and the claim is only the
operation's id.
"""

import json
from base64 import b64decode
from typing import Any

VERSION = 3
_LOST = "It began on the node and ended without a result, so it may be half done."
_UNREADABLE = (
    "Its receipt on the node is damaged, or was written by a later release of Remediator. "
    "Check on the node whether the change was made."
)


def claim(operation_id: str) -> str:
    return json.dumps({"version": VERSION, "operation": operation_id})


def result_in(answer: dict[str, Any] | str) -> dict[str, Any]:
    """The node answers with a new result, or with the text of a receipt that nobody holds."""
    if not isinstance(answer, str):
        return answer
    # A line is whole only once it has its line feed.
    lines = answer.split("\n")[:-1]
    if len(lines) < 2:
        return {"status": "lost", "summary": _LOST}
    try:
        return _stored_result(lines[0], lines[1])
    except ValueError:
        return {"status": "unknown", "summary": _UNREADABLE}


def _stored_result(claimed: str, line: str) -> dict[str, Any]:
    if not claimed.startswith("{"):
        line = b64decode(line).decode()
    elif json.loads(claimed).get("version") not in (2, VERSION):
        raise ValueError("an unknown version")
    result = json.loads(line, strict=False)
    if not (isinstance(result, dict) and {"status", "summary"} <= result.keys()):
        raise ValueError("not a result")
    return result
