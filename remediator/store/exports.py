"""Reads an exported audit log, or a file of public keys, in UTF-8, UTF-16 or UTF-32."""

import io
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from remediator.config.settings import public_key
from remediator.model.errors import UserError

LONGEST_LINE = 50_000_000


def records_in(file: Path) -> Iterator[dict[str, Any]]:
    """A line that is not a record yields an empty dict, which verification then reports."""
    for line in _lines(file):
        try:
            record = json.loads(line, object_pairs_hook=_each_name_once)
        except (ValueError, RecursionError):
            record = None
        yield record if isinstance(record, dict) else {}


def keys_in(given: str) -> list[str]:
    with suppress(ValueError):
        return [public_key(given.strip())]
    # The error does not quote `given`, which may be a private key.
    with suppress(ValueError, UserError):
        if keys := [public_key(word) for line in _lines(Path(given)) for word in line.split()]:
            return keys
    raise UserError(
        "--key takes a public key as `remediate audit key` prints it, or a file of them."
    )


def _lines(file: Path) -> Iterator[str]:
    """Detects the encoding from the first bytes, because `>` in PowerShell 5.1 writes UTF-16."""
    try:
        with file.open("rb") as raw:
            text = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), errors="replace")
            while line := text.readline(LONGEST_LINE + 1):
                if len(line) > LONGEST_LINE:
                    raise UserError(f"{file} has a line of over {LONGEST_LINE:,} characters.")
                if line.strip():
                    yield line
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.") from None


def _each_name_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Rejects repeated keys, which could show a reader one value and the verifier another."""
    if len(named := dict(pairs)) < len(pairs):
        raise ValueError("a name is repeated")
    return named
