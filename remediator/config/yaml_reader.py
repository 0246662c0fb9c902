"""Parses YAML into a tree that keeps each value's line and spelling.

Values stay text here, because YAML's own rules would turn 22:00 into 1320 and `off` into false. No
message quotes the file, since any line may hold a password.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from remediator.config.problems import Problem, SiteError
from remediator.model.files import MOST_BYTES, UnreadableFile, read_text

MOST_DEPTH = 32
MOST_VALUES = 200_000
"""An alias counts as everything that it expands to, both here and towards MOST_BYTES."""

_QUOTE = "put the value in single quotes"
_BACKSLASH = f"a backslash inside double quotes starts an escape (\\t is a tab); {_QUOTE}"
_TEMPLATE = 'a value that starts with {{ needs quotes around it, as in "{{ name }}"'
_TOO_DEEP = f"nested more than {MOST_DEPTH} deep"
NO_BREAK = "a no-break space, as pasted from a web page; type ordinary spaces"
_TEXT = "tag:yaml.org,2002:str"
_ESCAPE = r"\\[0abefnrtvxuULNP_]"
_MANGLED_PATH = re.compile(
    rf"""(?<![\w\\])[A-Za-z]:{_ESCAPE}\w      # C:\temp
    | (\$env:\w+|%\w+%){_ESCAPE}\w            # %windir%\temp
    | ^"\\\\[\w.$-]+{_ESCAPE}                 # \\server\tools
    | ^"[A-Za-z]:(\\\\[\w .$-]+)+\\[abeftv]\w # C:\\logs\temp
    | ^"[\w.-]+\\[abefv]\w                    # CORP\admin""",
    re.VERBOSE,
)


@dataclass(slots=True)
class Item:
    line: int
    """The item's line number. For the value of a key, this is the key's line."""
    value: "str | list[Item] | dict[str, Item]"
    style: str = ""
    """The quote or block indicator that a scalar began with. Empty if it was unquoted."""
    values: int = 1
    length: int = 0
    depth: int = 0

    @property
    def empty(self) -> bool:
        return not self.style and self.value in ("", "~", "null", "Null", "NULL")


def read_site_file(path: Path) -> str:
    try:
        return read_text(path)
    except UnreadableFile as error:
        raise SiteError([Problem(path, error.line, error.cause)]) from None


def read_tree(path: Path, problems: list[Problem], text: str | None = None) -> Item:
    """Adds a mistake to `problems` if parsing can go on after it, and raises SiteError if not."""
    text = read_site_file(path) if text is None else text
    try:
        return _Builder(path, text, problems).document()
    except yaml.MarkedYAMLError as error:
        raise SiteError([Problem(path, *_explain(error, text.split("\n")))]) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        cause = "a control character, which YAML does not allow; type the line again"
        raise SiteError([Problem(path, line, cause)]) from None


def _explain(error: yaml.MarkedYAMLError, lines: list[str]) -> tuple[int, str]:
    problem, context = error.problem or "", error.context or ""
    at = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    began = min(error.context_mark.line, len(lines) - 1) if error.context_mark else at
    line = lines[at]
    if "nesting" in problem:
        return at + 1, _TOO_DEEP
    if "quoted scalar" in context:
        if "escape" in problem or "hexdecimal" in problem:
            return at + 1, _BACKSLASH
        cause = "this quote is never closed"
        return began + 1, _BACKSLASH if '\\"' in lines[began] else cause
    if re.match(r"[ -]*\t", line):
        return at + 1, "a tab is used to indent; YAML needs spaces"
    if line.startswith("```"):
        return at + 1, "a Markdown fence was pasted with the YAML; remove the ``` lines"
    # YAML reads a no-break space as a letter, so the error that it reports is on a later line.
    for number, earlier in enumerate(lines[: at + 1], 1):
        if re.match(r"[ -]*([\w.-]+:)?\N{NO-BREAK SPACE}", earlier):
            return number, NO_BREAK
    if re.search(r"[:\[,-]\s*\{[{%]", line):
        return at + 1, _TEMPLATE
    if "flow" in context and re.search(r"""(?<!["'])\$\{""", line):
        return at + 1, 'inside { } or [ ], ${NAME} needs quotes around it: "${NAME}"'
    if "flow" in context:
        return began + 1, f"a bracket is not closed or a comma is missing ({problem}); or {_QUOTE}"
    if "simple key" in context:
        return began + 1, "expected `key: value`, with a space after the colon"
    if "mapping values" in problem:
        return at + 1, (
            "unexpected colon: check the indentation, and that the key above has a colon and "
            f"a space; if the colon is part of a value, {_QUOTE}"
        )
    if "block" in context and "scalar" not in context:
        return at + 1, (
            "this does not line up with the lines above, or text follows a closing quote or "
            f"bracket; check the indentation, or {_QUOTE}"
        )
    return at + 1, f"not valid YAML ({problem}); if a value starts with a symbol, {_QUOTE}"


class _Builder:
    def __init__(self, path: Path, text: str, problems: list[Problem]) -> None:
        self.path, self.text, self.problems = path, text, problems
        self.events: Iterator[yaml.Event] = yaml.parse(text, Loader=yaml.CSafeLoader)
        self.anchors: dict[str, Item] = {}
        self.values = 0

    def refuse(self, line: int, cause: str) -> SiteError:
        return SiteError([Problem(self.path, line, cause)])

    def document(self) -> Item:
        found = [self.item(event, 0) for event in self.events if isinstance(event, yaml.NodeEvent)]
        found = [item for item in found if not item.empty]
        if found[1:]:
            raise self.refuse(
                found[1].line, "a second document follows `---`; give it its own file"
            )
        return found[0] if found else Item(1, "")

    def item(self, event: yaml.NodeEvent, depth: int) -> Item:
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.refuse(
                    line, f"`*` starts an alias, but no anchor has its name; {_QUOTE}"
                )
            item = replace(self.anchors[event.anchor], line=line)
            self.count(line, item.values, depth + item.depth)
            return item
        if getattr(event, "tag", None) not in (None, _TEXT):
            raise self.refuse(line, f"`!` starts a tag, and tags are not read; {_QUOTE}")
        self.count(line, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            item = self.scalar(event, line)
        else:
            item = self.collection(event, line, depth)
        if event.anchor:
            self.anchors[event.anchor] = item
        return item

    def count(self, line: int, values: int, depth: int) -> None:
        self.values += values
        if depth > MOST_DEPTH:
            raise self.refuse(line, _TOO_DEEP)
        if self.values > MOST_VALUES:
            cause = f"more than {MOST_VALUES:,} values, counting what aliases stand for"
            raise self.refuse(line, f"{cause}; split the file")

    def scalar(self, event: yaml.ScalarEvent, line: int) -> Item:
        style = event.style or ("'" if event.tag == _TEXT else "")
        if event.anchor and not event.value and not style:
            raise self.refuse(line, f"`&` starts an anchor, but no value follows; {_QUOTE}")
        if style == '"' and event.start_mark and event.end_mark:
            spelling = self.text[event.start_mark.index : event.end_mark.index]
            if _MANGLED_PATH.search(spelling):
                self.problems.append(Problem(self.path, line, _BACKSLASH))
        return Item(line, event.value, style, length=len(event.value))

    def collection(self, start: yaml.NodeEvent, line: int, depth: int) -> Item:
        parts, values, length, below = [], 1, 0, 0
        for event in self.events:
            if not isinstance(event, yaml.NodeEvent):
                break
            parts.append(part := self.item(event, depth + 1))
            values += part.values
            length += part.length
            if part.depth > below:
                below = part.depth
        if length > MOST_BYTES:
            raise self.refuse(line, f"aliases make this more than {MOST_BYTES >> 20} MB of text")
        return Item(
            line,
            self.mapping(parts) if isinstance(start, yaml.MappingStartEvent) else parts,
            values=values,
            length=length,
            depth=1 + below,
        )

    def mapping(self, parts: list[Item]) -> dict[str, Item]:
        merged: dict[str, Item] = {}
        own: dict[str, Item] = {}
        for key, item in zip(parts[::2], parts[1::2], strict=True):
            if not isinstance(key.value, str):
                raise self.refuse(key.line, _TEMPLATE)
            if key.value == "<<" and not key.style:
                for source in item.value if isinstance(item.value, list) else [item]:
                    if not isinstance(source.value, dict):
                        raise self.refuse(
                            key.line, "`<<` needs a mapping to merge, as in `<<: *name`"
                        )
                    merged = source.value | merged
            elif key.value in own:
                cause = f"`{key.value}` is repeated; it is first on line {own[key.value].line}"
                self.problems.append(Problem(self.path, key.line, cause))
            else:
                item.line = key.line
                own[key.value] = item
        return merged | own
