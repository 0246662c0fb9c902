"""A condition in a playbook: one of the kinds, or `all` or `any` of several."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any, Self, get_type_hints

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    create_model,
    model_serializer,
    model_validator,
)

from remediator.detect.conditions import kinds
from remediator.detect.conditions.check import AllOf, AnyOf, Check
from remediator.detect.conditions.keys import CheckContext, ConditionKeys, ProbeKeys
from remediator.model.base import Model

KINDS: dict[str, type[ConditionKeys]] = {
    module.name: import_module(f"{kinds.__name__}.{module.name}").Condition
    for module in iter_modules(kinds.__path__)
}


def _every_key() -> dict[str, Any]:
    """The keys of all kinds, none of them required."""
    keys: dict[str, Any] = {}
    for kind in KINDS.values():
        types = get_type_hints(kind, include_extras=True)
        for name, field in kind.model_fields.items():
            required = field.is_required()
            annotation = types[name] | None if required else types[name]
            key = annotation, Field(None if required else field.default, alias=field.alias)
            if keys.setdefault(name, key)[0] != annotation:
                raise TypeError(f"`{name}` has another type in `{kind.kind()}` than elsewhere")
    return keys


if TYPE_CHECKING:
    _EveryKey = Model
else:
    _EveryKey = create_model("EveryKey", __base__=Model, **_every_key())


class Condition(_EveryKey):
    """Exactly one kind of condition with its keys, or `all`, or `any`."""

    # A slot, because pydantic would compare, copy and write any other attribute.
    __slots__ = ("_leaf",)

    all: list["Condition"] | None = Field(default=None, min_length=1)
    any: list["Condition"] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        names = [*KINDS, "all", "any"]
        named = [name for name in names if getattr(self, name) is not None]
        if len(named) != 1:
            raise ValueError(f"a condition needs exactly one of {', '.join(names)}")
        (name,) = named
        own = KINDS[name].model_fields if name in KINDS else {}
        if stray := (self.model_fields_set & set(Condition.model_fields)) - {name, *own}:
            raise ValueError(f"`{min(stray).rstrip('_')}` does not go with `{name}`")
        for key, field in own.items():
            if field.is_required() and getattr(self, key) is None:
                raise ValueError(f"`{name}` needs `{field.alias or key}`")
        if own:
            self.leaf()  # Runs the kind's own validators.
        return self

    @model_serializer(mode="wrap")
    def _without_other_kinds_keys(self, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
        name = next(name for name in [*KINDS, "all", "any"] if getattr(self, name) is not None)
        own = {name, *(KINDS[name].model_fields if name in KINDS else ())}
        others = {x.alias or key for key, x in Condition.model_fields.items() if key not in own}
        return {key: value for key, value in write(self).items() if key not in others}

    def leaf(self) -> ConditionKeys:
        """The condition as the model of its own kind. Do not call this for `all` or `any`."""
        leaf: ConditionKeys | None = getattr(self, "_leaf", None)
        if leaf is None:
            kind = next(kind for name, kind in KINDS.items() if getattr(self, name) is not None)
            given = {
                key: getattr(self, key) for key in self.model_fields_set & {*kind.model_fields}
            }
            leaf = kind.model_validate(given, by_name=True)
            if "with_" in given:  # Loading settles each `yes` and `no` in it, for both models.
                leaf = leaf.model_copy(update={"with_": given["with_"]})
            object.__setattr__(self, "_leaf", leaf)
        return leaf

    def leaves(self) -> Iterator[ConditionKeys]:
        if parts := self.all or self.any:
            for part in parts:
                yield from part.leaves()
        else:
            yield self.leaf()

    @property
    def probes(self) -> set[str]:
        return {leaf.probe_name for leaf in self.leaves() if isinstance(leaf, ProbeKeys)}

    def check(self, context: CheckContext) -> Check:
        if parts := self.all or self.any:
            return (AllOf if self.all else AnyOf)([part.check(context) for part in parts])
        return self.leaf().check(context)
