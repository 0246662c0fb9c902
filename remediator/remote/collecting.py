"""Lists and reads the files that a step's `collect` names."""

import re
from collections.abc import Callable
from typing import NamedTuple

from remediator.remote.errors import Failed
from remediator.remote.jobs import ScriptJob
from remediator.remote.session import Output

Ask = Callable[[ScriptJob], Output]

# An old node's shell may have only 150 MB, and it copies each answer several times.
_PIECE = 2**20


class Listing(NamedTuple):
    paths: list[str]
    """The newest comes first."""
    links: list[str]
    """They are never read, because a link may lead out of the folder."""
    more: int


class Fetched(NamedTuple):
    content: bytes
    size: int
    """The whole file's size. If that is more than `content`, this is the file's end."""


def list_files(ask: Ask, path: str, most: int) -> Listing:
    name = re.split(r"[\\/]", path)[-1]
    wild = {"*": ".*", "?": "."}
    pattern = ".*" if name == "*.*" else "".join(wild.get(x) or re.escape(x) for x in name)
    request = {"Folder": path.removesuffix(name), "Pattern": f"^{pattern}$", "Most": most}
    answer = ask(ScriptJob(("collect",), request)).value
    files = answer["files"][:most]
    paths, links = ([x["path"] for x in files if x["link"] == link] for link in (False, True))
    return Listing(paths, links, answer["more"])


def read_file(ask: Ask, path: str, most: int) -> Fetched:
    """At most `most` bytes, up to where the file ended when the reading began."""
    request = {"Path": path, "Most": most, "Count": min(most, _PIECE)}
    first = ask(ScriptJob(("collect",), request))
    start, size, content = first.value["from"], first.value["size"], bytearray(first.attached)
    while len(content) < min(size - start, most):
        piece = ask(ScriptJob(("collect",), request | {"From": start + len(content)})).attached
        if not piece:
            raise Failed("It became shorter while it was being read.")
        content += piece
    return Fetched(bytes(content[: min(size - start, most)]), size)
