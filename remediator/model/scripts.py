"""A playbook's own script, as the `powershell` action is given it."""

import hashlib
import json
import re
from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any, NamedTuple

from remediator.model.base import canonical, sha256
from remediator.model.errors import UserError
from remediator.model.secrets import conceal
from remediator.model.text import counted

OWN_SCRIPT = "powershell"
LITERAL_KEYS = ("script", "file", "include", "contents")
"""The parameters that hold or name PowerShell, and so are never templates."""
_REQUIRES = re.compile(r"#requires\s", re.IGNORECASE)
_SIGNATURE = re.compile(
    r"^# SIG # Begin signature block\n(# [A-Za-z0-9+/=]+\n)+# SIG # End signature block\s*\Z", re.M
)


class ScriptFile(NamedTuple):
    """A `file`, or one of its `include`. Its bytes are kept, so that a signature still holds."""

    name: str
    """Its path, with `/`, from the folder that holds all of the step's files."""
    content: bytes

    def as_stored(self) -> dict[str, str]:
        """An item of `contents`, in which the script comes first."""
        return {"name": self.name, "base64": b64encode(self.content).decode()}

    @property
    def text(self) -> str:
        """For people to read. Only the node knows what an ANSI file's other letters are."""
        text = self.content.decode(json.detect_encoding(self.content), "backslashreplace")
        return re.sub(r"\r\n?", "\n", text)

    def __str__(self) -> str:
        return f"{self.name} (SHA-256 {hashlib.sha256(self.content).hexdigest()})"


def files_of(parameters: Mapping[str, Any]) -> list[ScriptFile]:
    """The script's file and then its helpers. There are none for a script in the playbook."""
    return [ScriptFile(x["name"], b64decode(x["base64"])) for x in parameters.get("contents") or ()]


def name_of(action: str, parameters: Mapping[str, Any]) -> str:
    """What people call a step: its script's file, or else its action."""
    return str(parameters.get("file") or action) if action == OWN_SCRIPT else action


def has_requirements(parameters: Mapping[str, Any]) -> bool:
    return bool(_REQUIRES.search(text_of(parameters)))


def text_of(parameters: Mapping[str, Any]) -> str:
    files = files_of(parameters)
    return files[0].text if files else str(parameters["script"])


def hash_of(parameters: Mapping[str, Any]) -> str:
    """For a lone file, this is what `Get-FileHash` gives."""
    files = files_of(parameters)
    if len(files) == 1:
        return hashlib.sha256(files[0].content).hexdigest()
    return sha256(canonical(parameters["contents"]) if files else parameters["script"])


def ok_exit_codes(given: Any) -> list[int]:
    codes = [0] if given is None else given if isinstance(given, list) else [given]
    if not codes or not all(re.fullmatch(r"-?[0-9]{1,10}", str(code)) for code in codes):
        raise UserError("`ok_exit_codes` needs whole numbers, as in [0, 3010]")
    # Windows' documentation gives codes such as 0x80070005 unsigned, and PowerShell signed.
    return [(int(code) + 2**31) % 2**32 - 2**31 for code in codes]


def describe(parameters: Mapping[str, Any], place: str) -> list[str]:
    """What running the script on `place` does, as a plan shows it."""
    files = files_of(parameters)
    if files:
        changes = [f"Run the script {files[0].name} on {place}"]
    else:
        changes = [f"Run this script on {place}:\n{parameters['script'].strip()}"]
    if given := conceal(parameters.get("parameters")):
        changes.append(f"With the parameters {json.dumps(given, ensure_ascii=False, default=str)}")
    if (codes := ok_exit_codes(parameters.get("ok_exit_codes"))) != [0]:
        changes.append(f"The exit codes that mean success: {', '.join(map(str, codes))}")
    if parameters.get("ignore_errors"):
        changes.append("Errors that do not end the script are ignored")
    if files[1:]:
        names = ", ".join(file.name for file in files[1:])
        changes.append(f"With {counted(len(files) - 1, 'file')}: {names}")
    # One entry, and the last, because a chat shortens each entry to a share of its message.
    return changes + (["\n\n".join(map(_listing, files))] if files else [])


def _listing(file: ScriptFile) -> str:
    if "\0" in file.text and not file.name.lower().endswith((".ps1", ".psm1", ".psd1")):
        return f"{file} is not text. It has {counted(len(file.content), 'byte')}."
    text = _SIGNATURE.sub("# (Its signature is left out here.)", file.text)
    return f"The text of {file}:\n{text.strip()}"
