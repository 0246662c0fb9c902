"""Reads the files that a playbook's steps and probes name with `file` and `include`."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from remediator.config.document import Document, Place
from remediator.config.playbook import Playbook
from remediator.config.problems import short
from remediator.model.errors import UserError
from remediator.model.scripts import OWN_SCRIPT, ScriptFile, ok_exit_codes
from remediator.model.templates import is_template
from remediator.model.values import listed

MOST_BYTES = 2**20
MOST_FILES = 100
"""Both are for one step or probe, with everything that it includes."""
_ONLY_A_REFERENCE = re.compile(r"^[ \t]*\$\{file:([^}\n]*)\}[ \t;]*$", re.MULTILINE)


class _Mistake(Exception):
    def __init__(self, place: Place, cause: str) -> None:
        self.place, self.cause = place, cause


class ScriptFiles:
    """Puts the files' content into the playbook, so that a run has it as it was when it began."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.paths: set[Path] = set()
        """Each file and folder that was read, and each place where one was looked for."""

    def read_into(self, playbook: Playbook, document: Document) -> None:
        for place, keys in playbook.every_action():
            if keys.action == OWN_SCRIPT and (
                contents := self._contents(document, (*place, "with"), keys.with_)
            ):
                keys.with_["contents"] = contents
        for name, probe in playbook.probes.items():
            if probe.contents:
                document.report(["probes", name, "contents"], "unknown key `contents`; use `file`")
            elif contents := self._contents(document, ("probes", name), dict(probe)):
                playbook.probes[name] = probe.model_copy(update={"contents": contents})

    def _contents(
        self, document: Document, place: Place, given: Mapping[str, Any]
    ) -> list[dict[str, str]]:
        try:
            _check_keys(given)
            if given.get("file") is None:
                return []
            return [file.as_stored() for file in self._read(given, document.path.parent)]
        except _Mistake as mistake:
            document.report([*place, *mistake.place], mistake.cause)
            return []

    def _read(self, given: Mapping[str, Any], beside: Path) -> list[ScriptFile]:
        script = self._find(["file"], given["file"], [beside, self._root])
        if script.suffix.lower() != ".ps1" or not script.is_file():
            raise _Mistake(["file"], f"`file` needs a .ps1 file, and {short(script)} is not one")
        contents = {script: _bytes_of(["file"], script, MOST_BYTES)}
        if not ScriptFile(script.name, contents[script]).text.strip():
            raise _Mistake(["file"], f"{short(script)} is empty, so the step would do nothing")
        for at, name in enumerate(listed(given.get("include") or [])):
            place: Place = ["include", at]
            found = self._find(place, name, [beside, self._root, script.parent])
            for path in islice(_files_in(found), MOST_FILES + 1):
                if path not in contents:
                    room = MOST_BYTES - sum(map(len, contents.values()))
                    contents[path] = _bytes_of(place, path, room)
            if len(contents) > MOST_FILES:
                raise _Mistake(place, f"a script can have at most {MOST_FILES} files in all")
        top = os.path.commonpath([path.parent for path in contents])
        return [ScriptFile(path.relative_to(top).as_posix(), x) for path, x in contents.items()]

    def _find(self, place: Place, name: Any, folders: list[Path]) -> Path:
        key = f"`{place[0]}`"
        if not (isinstance(name, str) and name.strip()):
            raise _Mistake(place, f"{key} needs a path, such as scripts/Get-Health.ps1")
        if not name.isprintable():
            cause = "a backslash inside double quotes starts an escape (\\t is a tab)"
            raise _Mistake(place, f"{cause}; put the path in single quotes")
        if is_template(name):
            raise _Mistake(place, f"{key} is read when the site loads, so it cannot be a template")
        folders = list(dict.fromkeys(folders))
        try:
            for folder in folders:
                written = Path(os.path.normpath(folder.absolute() / name.replace("\\", "/")))
                found = _in_any_case(written)
                self.paths.add(found or written)
                if found:
                    return found
        except OSError as error:
            raise _Mistake(place, f"{key}: {name} cannot be read: {error.strerror}") from None
        if re.match(r"[A-Za-z]:|\\\\", name):
            advice = "the file must be on the controller, which sends it to the node"
            raise _Mistake(place, f"{key}: there is no {name}; {advice}")
        raise _Mistake(place, f"{key}: there is no {name} in {' or '.join(map(str, folders))}")


def _check_keys(given: Mapping[str, Any]) -> None:
    script, file = given.get("script"), given.get("file")
    if (script is None) == (file is None):
        raise _Mistake(
            [], "give either `script` or `file`" + ("" if file is None else ", not both")
        )
    if given.get("include") and file is None:
        raise _Mistake(["include"], "`include` goes with `file`, and not with `script`")
    # To PowerShell this is a variable with no value, so the step would succeed and do nothing.
    if isinstance(script, str) and (found := _ONLY_A_REFERENCE.search(script)):
        advice = f"to run that file, write `file: {found[1].strip()}` in its place"
        raise _Mistake(["script"], f"`script` does not read ${{file:...}}; {advice}")
    codes = given.get("ok_exit_codes")
    try:
        if not any(map(is_template, listed(codes))):
            ok_exit_codes(codes)
    except UserError as error:
        raise _Mistake(["ok_exit_codes"], str(error)) from None


def _in_any_case(whole: Path) -> Path | None:
    """As on Windows, another case will do, if only one name has those letters."""
    path = Path(whole.anchor)
    for part in whole.parts[1:]:
        if (path / part).exists():
            path /= part
            continue
        others = path.iterdir() if path.is_dir() else ()
        alike = [each for each in others if each.name.casefold() == part.casefold()]
        if len(alike) != 1:
            return None
        path = alike[0]
    return path


def _files_in(path: Path) -> Iterator[Path]:
    """The file itself, or the files in and below a folder, except hidden ones."""
    if not path.is_dir():
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def _bytes_of(place: Place, path: Path, room: int) -> bytes:
    if not path.is_file():
        raise _Mistake(place, f"{short(path)} is not a file")
    try:
        with path.open("rb") as file:
            content = file.read(room + 1)
    except OSError as error:
        raise _Mistake(place, f"{short(path)} cannot be read: {error.strerror}") from None
    if len(content) > room:
        limit = f"a script and what it includes can have at most {MOST_BYTES >> 20} MB"
        raise _Mistake(place, f"{short(path)} is too large: {limit}")
    return content
