"""Checks that the names which a template reads can exist where the template stands."""

from remediator.config.document import Document
from remediator.config.template_uses import RESERVED, Use
from remediator.model.templates import TemplateError
from remediator.model.text import hint

_EVENT = ("log", "source", "id", "level", "time", "computer", "params", "data", "message")
_RESULT = ("status", "changed", "output", "value")
_FIELDS: dict[tuple[str, ...], tuple[str, ...]] = {
    ("node",): ("name", "address", "groups", "cluster", "via"),
    ("event",): _EVENT,
    ("incident",): ("key", "event", "events"),
    ("incident", "event"): _EVENT,
}


def check_names(document: Document, use: Use) -> bool:
    """Returns False if the template cannot be parsed."""
    try:
        names = use.names
    except TemplateError as error:
        document.report(use.place, str(error))
        return False
    for name in (names.read & RESERVED) - use.sees - {"node"}:
        sees = ", ".join(f"`{each}`" for each in sorted(use.sees | {"node"}))
        also = "; write `incident.event`" if name == "event" and "incident" in use.sees else ""
        document.report(use.place, f"`{name}` is not known here, only {sees} and the vars{also}")
    fields = _FIELDS | {("steps", each): _RESULT for each in use.earlier or ()}
    for *owner, field in names.paths:
        known = use.earlier if owner == ["steps"] else fields.get(tuple(owner))
        if known is not None and field not in known and not hasattr(dict, field):
            what = "no earlier step has the id" if owner == ["steps"] else f"`{owner[-1]}` has no"
            document.report(use.place, f"{what} `{field}`{_hint(use, field, known)}")
    return True


def _hint(use: Use, field: str, known: tuple[str, ...]) -> str:
    if "rollback" in use.place and known is use.earlier:
        return (
            "; a rollback is approved before its step runs,"
            " so read what it needs in an earlier `read_only` step"
        )
    return hint(field, known)
