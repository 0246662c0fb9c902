"""Options and output shared by the commands."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from remediator.model.errors import UserError
from remediator.model.times import parse_moment

if TYPE_CHECKING:
    from remediator.approvals.actors import Actor
    from remediator.config.site import Site
    from remediator.store.database import Database

DEFAULT_CONFIG = Path("remediator.yaml")
Config = Annotated[Path, typer.Option("--config", metavar="FILE", help="The site's settings file.")]
Reason = Annotated[str, typer.Option(help="Your reason, for the audit log.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

# Markup is off, so that text from nodes and users stays text. Style with rich.text.Text.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2))


def write_file(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
    err.print(f"Wrote {path}", soft_wrap=True)


@contextmanager
def open_site(config: Path) -> Iterator[tuple["Site", "Database"]]:
    from remediator.config.load import load_site

    site = load_site(config)
    with open_state(site) as db:
        yield site, db


@contextmanager
def open_state(site: "Site") -> Iterator["Database"]:
    from remediator.store.connect import connect
    from remediator.store.database import Unusable

    try:
        db = connect(site.settings)
    except Unusable as error:
        raise with_cause(site, str(error)) from None
    with closing(db), explaining(site, db):
        yield db


@contextmanager
def explaining(site: "Site", db: "Database") -> Iterator[None]:
    """Turns a database failure into a `UserError`."""
    from remediator.store.database import StoreError

    try:
        yield
    except StoreError as error:
        raise with_cause(site, f"The database {db.name} failed: {error.orig}") from None


def with_cause(site: "Site", failure: str) -> UserError:
    """Adds that the disk is full if it is, since SQLite often reports only an I/O error."""
    from remediator.store import disk
    from remediator.store.database import Unusable

    is_full = disk.is_full(site.settings)
    return Unusable(f"{failure}\n{disk.shortage(site.settings)}" if is_full else failure)


def actor(site: "Site") -> "Actor":
    """Whoever runs this command."""
    from remediator.approvals.actors import at_terminal

    return at_terminal(site.settings)


def moment(text: str | None, option: str, *, ahead: bool = False) -> float | None:
    """A time given in ISO 8601 (UTC unless it says otherwise), or as a duration from now."""
    if text is None:
        return None
    try:
        return parse_moment(text, time.time(), ahead=ahead)
    except ValueError:
        raise UserError(
            f"{option} {text}: give a duration such as 4h, or a time such as 2030-01-31T22:00Z."
        ) from None


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def names_a_site(config: Path) -> bool:
    """False with no --config and no site in this folder, where some commands still work."""
    return config != DEFAULT_CONFIG or config.exists()
