"""What is wrong with a site's files, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from remediator.model.errors import UserError
from remediator.model.text import clip

MOST_SHOWN = 100


@dataclass(frozen=True, order=True)
class Problem:
    file: Path
    line: int
    cause: str

    def __str__(self) -> str:
        text = f"{short(self.file)}:{self.line}: {clip(self.cause, 1000)}"
        return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


class SiteError(UserError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        lines = [str(problem) for problem in self.problems[:MOST_SHOWN]]
        if more := self.problems[MOST_SHOWN:]:
            lines.append(f"... and {len(more)} more")
        super().__init__("\n".join(lines))


def short(path: Path) -> Path:
    """The path relative to the working folder, if it is inside that folder."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
