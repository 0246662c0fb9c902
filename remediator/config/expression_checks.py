"""Finds the parts of a template that can never work, from the shapes of what it reads."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from jinja2 import nodes

from remediator.config.shapes import A_NUMBER, A_TEXT, ANY, Shape, shape_after, shape_of_name
from remediator.config.template_uses import Use
from remediator.model import template_faults as faults
from remediator.model.template_faults import LAZY, LIST, MAP, METHOD, NUMBER, TEXT, TRUTH
from remediator.model.template_filters import compiled
from remediator.model.templates import environment
from remediator.model.text import hint, suggestion

_ASKS_KIND = {"boolean", "integer", "float", "number", "string", "mapping", "sequence", "iterable"}
_ASKS_IF_THERE = {"default", "d", "defined", "undefined", "none", "true", "false", *_ASKS_KIND}
_SIGNS = {"gt": ">", "gteq": ">=", "lt": "<", "lteq": "<="}
_NAMES_ANOTHER = {"map": 0, "select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}
"""The filters that are given another filter or a test by name, with that argument's place."""
_INSTEAD = {
    **dict.fromkeys(["match", "search", "regex"], "write `| regex_search('...')`"),
    **dict.fromkeys(["changed", "change"], "write `steps.<id>.changed`"),
    **dict.fromkeys(["failed", "succeeded", "success", "skipped"], "read `steps.<id>.status`"),
    "contains": "write `'word' in text`",
    "split": "write `.split(',')`",
}


class Findings:
    """What is wrong with one template."""

    def __init__(self, tree: nodes.Template, use: Use) -> None:
        self.errors: list[str] = []
        """The parts that fail whenever they are evaluated."""
        self.warnings: list[str] = []
        """The parts that can be evaluated, but always give the same answer."""
        self._use = use
        self._own = {x.name for x in tree.find_all(nodes.Name) if x.ctx != "load"}
        asked: list[Any] = list(tree.find_all((nodes.Filter, nodes.Test)))
        self._guarded = [x.node for x in asked if x.name in _ASKS_IF_THERE]
        self._of_any_kind = [
            x.node for x in asked if isinstance(x, nodes.Test) and x.name in _ASKS_KIND
        ]
        self._walk(tree)

    def _walk(self, node: nodes.Node) -> Shape:
        shape = self._shape(node)
        if shape.kind == METHOD:
            self.warnings.append(f"{_named(node)} is a method; call it with (){_for_length(node)}")
            return ANY
        return shape

    def _shape(self, node: nodes.Node) -> Shape:
        match node:
            case nodes.Const():
                return {str: A_TEXT, int: A_NUMBER, float: A_NUMBER}.get(type(node.value), ANY)
            case nodes.Name() if node.name not in self._own:
                return self._name(node)
            case nodes.Getattr():
                return self._part(node, self._walk(node.node), node.attr)
            case nodes.Getitem():
                return self._item(node)
            case nodes.Call():
                self._call(node)
                return ANY
            case nodes.Filter() | nodes.Test():
                return self._filter_or_test(node)
            case nodes.Compare():
                left: nodes.Expr = node.expr
                shape = self._walk(left)
                for operand in node.ops:
                    other = self._walk(operand.expr)
                    self._compare(operand.op, left, shape, operand.expr, other)
                    left, shape = operand.expr, other
                return ANY
            case nodes.Add() | nodes.Sub() | nodes.Div() | nodes.FloorDiv():
                kinds = [self._kind(x, self._walk(x)) for x in (node.left, node.right)]
                if set(kinds) == {TEXT, NUMBER} or (kinds == [TEXT] * 2 and node.operator != "+"):
                    self.errors.append(faults.mismatch(node.operator, *kinds))
                return ANY
        for child in node.iter_child_nodes():
            self._walk(child)
        return A_TEXT if isinstance(node, nodes.Concat) else ANY

    def _kind(self, node: nodes.Node, shape: Shape) -> str:
        """The value's kind, unless the template asks for it, and so may allow for any."""
        return "" if node in self._of_any_kind else shape.kind

    def _lacking(self, node: nodes.Node, cause: str) -> Shape:
        (self.warnings if node in self._guarded else self.errors).append(cause)
        return ANY

    def _name(self, node: nodes.Name) -> Shape:
        if node.name == "steps" and self._use.place[0] == "verify":
            cause = "`steps` is never set in `verify`; put this condition in a `wait_until` step"
            return self._lacking(node, cause)
        return shape_of_name(node.name, self._use)

    def _item(self, node: nodes.Getitem) -> Shape:
        owner = self._walk(node.node)
        self._walk(node.arg)
        with suppress(nodes.Impossible):
            key = node.arg.as_const(nodes.EvalContext(environment))
            if isinstance(key, str | int):
                return ANY if key in owner.unlisted else self._part(node, owner, key)
        if isinstance(node.arg, nodes.Slice) and owner.kind == LIST:
            return owner
        return ANY

    def _part(self, node: nodes.Getattr | nodes.Getitem, owner: Shape, key: str | int) -> Shape:
        if not owner.kind or (owner.kind != MAP and not self._kind(node.node, owner)):
            return ANY
        if isinstance(key, int):
            if owner.kind in (TEXT, LIST):
                return owner.item or A_TEXT
        elif key in owner.fields:
            return owner.fields[key]
        elif key[:1] != "_" and (found := [x for x in owner.methods if hasattr(x, key)]):
            return Shape(METHOD) if callable(getattr(found[0], key)) and owner.kind != MAP else ANY
        elif owner.kind == MAP and owner.item:
            return owner.item
        return self._lacking(node, _no_such(node, owner, key))

    def _call(self, node: nodes.Call) -> None:
        if (kind := self._shape(node.node).kind) not in ("", METHOD):
            self.errors.append(f"{_named(node.node)} is {kind}, so it takes no ()")
        for child in node.iter_child_nodes(exclude=("node",)):
            self._walk(child)

    def _filter_or_test(self, node: nodes.Filter | nodes.Test) -> Shape:
        given = self._walk(node.node) if node.node else ANY
        for child in node.iter_child_nodes(exclude=("node",)):
            self._walk(child)
        is_filter = isinstance(node, nodes.Filter)
        function = self._look_up(node.name, is_filter)
        if function is None:
            return ANY
        if not _takes(function, node):
            self.errors.append(f"`{node.name}` cannot take these arguments")
        if not is_filter:
            return ANY
        texts = [x.value if isinstance(x, nodes.Const) else None for x in node.args] + [None] * 2
        if node.name in _NAMES_ANOTHER and (name := texts[_NAMES_ANOTHER[node.name]]):
            self._look_up(str(name), node.name == "map")
        if node.name.startswith("regex_") and texts[0]:
            try:
                compiled(node.name, texts[0])
            except faults.Fault as fault:
                self.errors.append(str(fault))
        kind = self._kind(node.node, given) if node.node else ""
        if node.name in ("length", "count", "last") and kind in (NUMBER, TRUTH, LAZY):
            self.errors.append(f"`{node.name}` cannot take {kind}")
        return shape_after(node.name, given)

    def _look_up(self, name: str, is_filter: bool) -> Callable[..., Any] | None:
        known: Mapping[str, Any] = environment.filters if is_filter else environment.tests
        if name not in known:
            remedy = f"; {_INSTEAD[name]}" if name in _INSTEAD else suggestion(name, known)
            self.errors.append(f"there is no {'filter' if is_filter else 'test'} `{name}`{remedy}")
        return known.get(name)

    def _compare(
        self, op: str, left: nodes.Expr, one: Shape, right: nodes.Expr, other: Shape
    ) -> None:
        kinds = self._kind(left, one), self._kind(right, other)
        if op in _SIGNS:
            if all(kinds) and len({NUMBER if x == TRUTH else x for x in kinds}) > 1:
                self.errors.append(faults.mismatch(_SIGNS[op], *kinds))
        elif op in ("eq", "ne"):
            self._equality(left, one, right)
            self._equality(right, other, left)
        elif kinds[1] in (NUMBER, TRUTH):
            self.errors.append(f"`in` cannot look inside {kinds[1]}; give it a list, as in [1, 2]")
        elif kinds == (NUMBER, TEXT):
            self.errors.append(f"{faults.NUMBER_IN_TEXT}; put the number in quotes")
        elif isinstance(right, nodes.List | nodes.Tuple):
            for each in right.items:
                self._equality(left, one, each)

    def _equality(self, node: nodes.Expr, shape: Shape, to: nodes.Expr) -> None:
        if not isinstance(to, nodes.Const) or to.value is None:
            return
        is_text = isinstance(to.value, str)
        if shape.kind == TEXT and not is_text:
            word = str(to.value).lower()
            cause = f"is text, so it never equals {word}; write '{word}' in quotes"
        elif shape.kind in (NUMBER, TRUTH) and is_text:
            cause = f"is {shape.kind}, so it never equals '{to.value}'; remove the quotes"
        elif shape.choices and to.value not in shape.choices:
            cause = f"is never '{to.value}'{hint(to.value, shape.choices)}"
        else:
            return
        self.warnings.append(f"{_named(node)} {cause}")


def _takes(function: Callable[..., Any], node: nodes.Filter | nodes.Test) -> bool:
    """Whether the arguments fit, with or without one more in which Jinja passes its own state."""
    if node.dyn_args or node.dyn_kwargs:
        return True
    keywords = {str(each.key): None for each in node.kwargs}
    for own in (1, 2) if hasattr(function, "jinja_pass_arg") else (1,):
        with suppress(TypeError):
            inspect.signature(function).bind(*[None] * (own + len(node.args)), **keywords)
            return True
    return False


def _no_such(node: nodes.Getattr | nodes.Getitem, owner: Shape, key: str | int) -> str:
    name = _named(node.node)
    if owner.lacks:
        return owner.lacks(str(key))
    if owner.fields:
        return f"{name} has no `{key}`{hint(str(key), owner.fields)}"
    cause = f"{name} is {owner.kind}, so it has no " + (
        f"item [{key}]" if isinstance(key, int) else f"field `{key}`"
    )
    methods = [x for each in owner.methods for x in dir(each) if x[0] != "_"]
    if remedy := _for_length(node):
        return cause + remedy
    if str(key).lower() == "contains":
        return f"{cause}; {_INSTEAD['contains']}"
    if str(key).lower() in methods and str(key).lower().endswith(("with", "split", "replace")):
        return f"{cause}; did you mean `{str(key).lower()}`?"
    if owner.remedy and isinstance(node.node, nodes.Getattr) and (above := _path(node.node.node)):
        return f"{cause}; {owner.remedy.format(owner=above, field=_step(key))}"
    if owner.kind == LIST:
        return f"{cause}; choose one of its items first, as with [0]"
    return cause


def _for_length(node: nodes.Node) -> str:
    counts = isinstance(node, nodes.Getattr) and node.attr.lower() in ("count", "length")
    return "; to count, write `| length`" if counts else ""


def _step(key: Any) -> str:
    return f".{key}" if str(key).isidentifier() else f"[{key!r}]"


def _path(node: nodes.Node) -> str:
    """The node as it is written, if it is only a name with fields and items. Otherwise empty."""
    if isinstance(node, nodes.Name):
        return node.name
    if isinstance(node, nodes.Getattr) and (owner := _path(node.node)):
        return f"{owner}.{node.attr}"
    if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
        return (owner := _path(node.node)) and owner + _step(node.arg.value)
    return ""


def _named(node: nodes.Node) -> str:
    return f"`{path}`" if (path := _path(node)) else "the value"
