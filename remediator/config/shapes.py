"""What is known, before a run, about the values that templates read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from remediator.config.template_uses import Use
from remediator.model.template_faults import LAZY, LIST, MAP, NUMBER, TEXT, TRUTH
from remediator.model.text import hint


@dataclass(frozen=True)
class Shape:
    kind: str = ""
    """One of the kinds in `template_faults`, or empty if the value could be anything."""
    fields: Mapping[str, "Shape"] = field(default_factory=dict)
    item: "Shape | None" = None
    """The shape of a list's items, or of the values of a map that may have any key."""
    methods: tuple[type, ...] = ()
    """The Python types whose methods the value may have."""
    choices: tuple[str, ...] = ()
    """Every value that a text can have, if that is known."""
    remedy: str = ""
    """What to write instead of a field or an item that the value lacks."""
    lacks: Callable[[str], str] | None = None
    """Words a missing field, in place of the usual message."""
    unlisted: tuple[str, ...] = ()
    """Fields that the manual does not give, but that brackets have always reached."""


ANY = Shape()
A_TEXT = Shape(TEXT, methods=(str,))
A_NUMBER = Shape(NUMBER, methods=(int, float))
A_TRUTH = Shape(TRUTH, methods=(bool,))


def list_of(item: Shape | None) -> Shape:
    return Shape(LIST, item=item or ANY, methods=(list,))


def _record(**fields: Shape) -> Shape:
    return Shape(MAP, fields, methods=(dict,))


_LEVELS = ("critical", "error", "warning", "information", "verbose")
_EVENT = _record(
    log=A_TEXT,
    source=A_TEXT,
    id=A_NUMBER,
    level=replace(A_TEXT, choices=_LEVELS),
    time=A_TEXT,
    computer=A_TEXT,
    params=replace(list_of(A_TEXT), remedy="for a value by its name, write `{owner}.data{field}`"),
    data=replace(
        _record(), item=A_TEXT, remedy="for a value by its place, write `{owner}.params{field}`"
    ),
    message=A_TEXT,
)
_RESULT = _record(
    status=A_TEXT,
    changed=A_TRUTH,
    output=replace(A_TEXT, remedy="for the output as data, write `{owner}.value{field}`"),
    value=ANY,
)
_TEXTS = replace(_record(), item=A_TEXT)
_ALERT = _record(name=A_TEXT, source=A_TEXT, started_at=A_TEXT, labels=_TEXTS, annotations=_TEXTS)
_GIVEN = {
    "alert": _ALERT,
    "node": _record(
        name=A_TEXT, address=A_TEXT, groups=list_of(A_TEXT), cluster=A_TEXT, via=A_TEXT
    ),
    "incident": _record(key=A_TEXT, event=_EVENT, events=list_of(_EVENT), alerts=list_of(_ALERT)),
    # The detector passes the event itself, which is faster than a copy as a map.
    "event": replace(
        _EVENT,
        fields={**_EVENT.fields, "time": A_NUMBER},
        methods=(),
        unlisted=("node", "raw_time", "record"),
    ),
}


def shape_of_name(name: str, use: Use) -> Shape:
    if name != "node" and name not in use.sees:
        return ANY
    if name != "steps":
        return _GIVEN.get(name, ANY)
    if use.earlier is None:
        return replace(_record(), item=_RESULT)
    earlier = use.earlier

    def lacks(id: str) -> str:
        if "rollback" in use.place:
            return (
                f"no earlier step has the id `{id}`; a rollback is approved before its step runs,"
                " so read what it needs in an earlier `read_only` step"
            )
        return f"no earlier step has the id `{id}`{hint(id, earlier)}"

    return replace(_record(**dict.fromkeys(earlier, _RESULT)), lacks=lacks)


def shape_after(filter: str, given: Shape) -> Shape:
    """The shape of a filter's result."""
    items = given.item if given.kind in (LIST, LAZY) else None
    if filter in ("length", "count", "wordcount"):
        return A_NUMBER
    if filter in ("lower", "upper", "trim", "string", "join", "replace", "urlencode", "to_json"):
        return A_TEXT
    if filter in ("first", "last", "min", "max", "random"):
        return items or ANY
    if filter in ("list", "sort"):
        return list_of(items)
    if filter in ("select", "reject", "selectattr", "rejectattr", "unique", "map"):
        return Shape(LAZY, item=None if filter == "map" else items)
    return ANY
