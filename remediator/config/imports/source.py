"""One file or folder that an inventory imports."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from remediator.config.imports import ansible, ansible_hosts, csv_hosts
from remediator.config.imports.entry import Columns, Import
from remediator.config.imports.listing import Contents, SourceFailed
from remediator.model.base import canonical, sha256
from remediator.model.files import stamps

TIMEOUT = 120.0
_RELATIVE = "the path under `import` is relative to the file that it is written in"


def name_in_site(path: Path, root: Path) -> str:
    """The path as people see it, which is relative to the site if it is inside it."""
    path, root = Path(os.path.normpath(path)), Path(os.path.normpath(root))
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


@dataclass(frozen=True)
class Source:
    kind: Literal["ansible", "csv"]
    path: Path
    columns: Columns
    name: str
    state: Path
    """The site's state folder."""

    @classmethod
    def of(cls, entry: Import, file: Path, root: Path, state: Path) -> Self:
        """`file` is the inventory file that has the entry."""
        written = os.path.expanduser(entry.ansible or entry.csv or "")  # noqa: PTH111 (never raises)
        path = Path(os.path.normpath(file.parent / written))
        name = name_in_site(path, root)
        return cls("csv" if entry.csv else "ansible", path, entry.columns or Columns(), name, state)

    @cached_property
    def saved_at(self) -> Path:
        """The file that keeps its last good list."""
        key = sha256(canonical([self.kind, self.name, self.columns.as_json()]))
        return self.state / f"import-{key[:16]}.json"

    @cached_property
    def files(self) -> list[Path]:
        """The files and folders that reading it depends on."""
        return ansible.files(self.path) if self.kind == "ansible" else [self.path]

    def has(self, file: Path) -> bool:
        return any(map(Path(os.path.normpath(file)).is_relative_to, self.files))

    def stamp(self) -> str:
        """A text that changes whenever one of its files does."""
        return sha256(repr(sorted(stamps(self.files).items())))

    def read(self, timeout: float = TIMEOUT) -> Contents:
        """Raises `SourceFailed`."""
        try:
            if not self.path.exists():
                raise SourceFailed(f"there is no such file; {_RELATIVE}")
            if self.kind == "csv":
                return csv_hosts.read_hosts(self.path, self.columns)
            output = ansible.listed(self.path, timeout)
            return ansible_hosts.read_hosts(output, ansible.project(self.path))
        except OSError as error:
            raise SourceFailed(f"cannot be read: {error.strerror}") from None
