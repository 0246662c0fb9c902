"""The audit log's format and its verification.

docs/reference/stored-formats.md describes both for auditors.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from remediator.model.base import canonical, sha256
from remediator.model.text import one_line
from remediator.store.keys import Signer, has_signed

VERSION = 1
GENESIS = "0" * 64
PRUNED = "audit.pruned"
_SEAL = ("hash", "signature")

Record = dict[str, Any]
Position = tuple[int, str]
"""A record's `seq` and `hash`."""
START: Position = (0, GENESIS)


def _body(record: Record) -> str:
    return canonical({name: value for name, value in record.items() if name not in _SEAL})


def digest(record: Record) -> str:
    return sha256(_body(record))


def _signed_text(hash: str) -> str:
    return f"remediator-audit-{VERSION} {hash}"


def seal(content: Record, after: Position, signer: Signer) -> Record:
    """Make the record that follows position `after`: number it, hash it and sign it."""
    place = {"seq": after[0] + 1, "previous": after[1]}
    record = content | place | {"version": VERSION, "key": signer.public_key}
    hash = digest(record)
    return record | {"hash": hash, "signature": signer.sign(_signed_text(hash))}


def line(record: Record) -> str:
    """The record as a line of an export: the hashed text, with `hash` and `signature` last.

    A checker can cut those off and hash the rest, without having to format JSON as we do.
    """
    return f"{_body(record)[:-1]},{canonical({name: record[name] for name in _SEAL})[1:]}"


def flaw(record: Record, after: Position | None, keys: Collection[str] | None) -> str | None:
    """What is wrong with a record. None for `after` or `keys` leaves that part unchecked."""
    if "hash" not in record:
        return "is not a whole record"
    if record.get("version") != VERSION:
        return "is not of a version known here"
    if after and record.get("seq") != after[0] + 1:
        return "is missing or out of place"
    if record["hash"] != digest(record):
        return "was altered"
    if after and record.get("previous") != after[1]:
        return "does not follow the one before it"
    if keys is None:
        return None
    key = str(record.get("key"))
    if key not in keys:
        return f"is signed by a key that is not trusted here ({one_line(key, 60)})"
    if not has_signed(key, _signed_text(record["hash"]), str(record.get("signature"))):
        return "has a false signature"
    return None


def cut_of(record: Record) -> Position | None:
    """If `record` is an `audit.pruned` record, the position of the last record that was pruned."""
    match record:
        case {"kind": kind, "detail": {"seq": int(seq), "hash": str(hash)}} if kind == PRUNED:
            return seq, hash
    return None


@dataclass(frozen=True)
class ChainReport:
    records: int
    head: str
    pruned: int
    """How many records were pruned from the start of the log."""
    signatures_checked: bool
    fault: str | None


def verify(
    records: Iterable[Record], known_head: str | None = None, keys: Collection[str] | None = None
) -> ChainReport:
    """Find the first bad record.

    Deletion of the newest records shows only against `known_head`, a hash that was kept elsewhere.
    """
    start = last = START
    cuts = {START}
    head_seen = known_head is None

    def found(fault: str | None) -> ChainReport:
        return ChainReport(last[0] - start[0], last[1], start[0], keys is not None, fault)

    for record in records:
        if last is START and isinstance(seq := record.get("seq"), int) and seq > 1:
            start = last = (seq - 1, str(record.get("previous")))
        if wrong := flaw(record, last, keys):
            if start[0] and record.get("seq") == 1:
                return found("record 1 is missing or out of place")
            return found(f"record {last[0] + 1} {wrong}")
        head_seen = head_seen or known_head in (last[1], record["hash"])
        last = (last[0] + 1, record["hash"])
        cuts.add(cut_of(record) or START)
    if start not in cuts:
        missing = max(seq for seq, _ in cuts if seq < start[0]) + 1
        return found(
            f"record {missing} is missing: the log begins at {start[0] + 1},"
            " and no record announces a pruning up to there"
        )
    if not head_seen:
        why = "cut short, rewritten or pruned since" if start[0] else "cut short or rewritten"
        return found(f"no record has the hash {known_head}: {why}")
    return found("it holds no records, so nothing is signed" if keys and last is START else None)
