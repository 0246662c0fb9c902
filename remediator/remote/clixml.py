"""Serialises values to CLIXML with the types that PowerShell should receive.

By default, pypsrp tags every integer as 32 bits and every float as single precision, and spends
half of a call's CPU time serialising the same pipeline again.
"""

import math
import re
import xml.etree.ElementTree as ET
from base64 import b64encode
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from typing import Any
from xml.sax.saxutils import escape

from pypsrp.messages import ApplicationPrivateData, CreatePipeline
from pypsrp.serializer import Serializer

# What XML cannot carry or would trim, and what would be read as an escape. Line feeds, of which
# a script has hundreds, are replaced all at once afterwards.
_ESCAPED = re.compile("[^\n\x20-\x7e\xa0-\ud7ff\ue000-\ufffd]|_(?=[xX])|^ ")
_TYPES = {
    "DCT": "<T>System.Collections.Hashtable</T><T>System.Object</T>",
    "LST": "<T>System.Object[]</T><T>System.Array</T><T>System.Object</T>",
}
_FIRST_ID = 1000
"""Higher than any RefId that pypsrp uses in the rest of the message."""

_pipelines: dict[tuple[str, str], tuple[bytes, bytes]] = {}
"""The XML before and after the argument, by script and protocol version."""


class FixedScript(str):
    """One of our few scripts that never change, so that its XML is worth keeping."""


@dataclass(frozen=True)
class Input:
    """A value to send to a running pipeline."""

    value: Any = field(repr=False)


class PipelineSerializer(Serializer):
    """Caches each pipeline's XML. Each must be one of a few fixed scripts, with one argument."""

    def serialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(value, Input):
            return _Writer().write(value.value).encode()
        if not isinstance(value, CreatePipeline):
            return super().serialize(value, *arguments, **options)
        pipeline: Any = value.pipeline
        (command,) = pipeline.commands
        (argument,) = command.args
        written = _Writer().write(argument.value, ' N="V"')
        key = command.cmd, command.protocol_version
        if key not in _pipelines:
            argument.value = ET.Element("Argument")
            whole = ET.tostring(super().serialize(value), encoding="utf-8")  # type: ignore[arg-type]
            before, after = whole.split(b'<Argument N="V" />')
            _pipelines[key] = before, after
        return written.encode().join(_pipelines[key])

    def deserialize(self, element: Any, metadata: Any = None, clear: bool = True) -> Any:
        # The node's version table, which we do not use, is a quarter of the cost of a new session.
        if metadata and metadata.object is ApplicationPrivateData:
            return ApplicationPrivateData()
        return super().deserialize(element, metadata, clear)


class _Writer:
    def __init__(self) -> None:
        self._ids = count(_FIRST_ID)
        self._type_ids: dict[str, int] = {}

    def write(self, value: Any, name: str = "") -> str:
        if value is None:
            return f"<Nil{name} />"
        if isinstance(value, dict):
            start = self._start("DCT", name)
            keys = (self.write(str(key), ' N="Key"') for key in value)
            items = (self.write(item, ' N="Value"') for item in value.values())
            entries = (f"<En>{key}{item}</En>" for key, item in zip(keys, items, strict=True))
            return f"{start}{''.join(entries)}</DCT></Obj>"
        if isinstance(value, list | tuple):
            return f"{self._start('LST', name)}{''.join(map(self.write, value))}</LST></Obj>"
        tag, text = _primitive(value)
        return f"<{tag}{name}>{text}</{tag}>"

    def _start(self, kind: str, name: str) -> str:
        if kind in self._type_ids:
            types = f'<TNRef RefId="{self._type_ids[kind]}" />'
        else:
            self._type_ids[kind] = next(self._ids)
            types = f'<TN RefId="{self._type_ids[kind]}">{_TYPES[kind]}</TN>'
        return f'<Obj{name} RefId="{next(self._ids)}">{types}<{kind}>'


def _primitive(value: Any) -> tuple[str, str]:
    if isinstance(value, ET.Element):
        return value.tag, escape(value.text or "")
    if isinstance(value, bytes):
        return "BA", b64encode(value).decode()
    if isinstance(value, bool):
        return "B", str(value).lower()
    if isinstance(value, int):
        for tag, bound in (("I32", 2**31), ("I64", 2**63), ("D", 2**96 - 1)):
            if -bound <= value < bound:
                return tag, str(value)
        # Too large for any number type of .NET 2.0, so it is sent as a string instead of being
        # rounded.
    if isinstance(value, float):
        return "Db", "NaN" if math.isnan(value) else repr(value).replace("inf", "INF")
    return "S", _escaped_once(value) if isinstance(value, FixedScript) else _escaped(str(value))


def _escaped(text: str) -> str:
    return escape(_ESCAPED.sub(_escape, text)).replace("\n", "_x000A_")


_escaped_once = cache(_escaped)


def _escape(found: re.Match[str]) -> str:
    units = found[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).upper().split()
    return "".join(f"_x{unit}_" for unit in units)
