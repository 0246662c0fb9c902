"""Keeps Python's type names, such as `<bool>` and `<list[Path]>`, out of `--help`."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


def placeholder(parameter: Any) -> str:
    """What stands for its value: the `metavar`, or else its own name, as in `--node NODE`."""
    return str(parameter.metavar or parameter.opts[0].lstrip("-").upper())


def _hide_types(parameters: list[Any]) -> None:
    for each in parameters:
        takes_value = each.param_type_name == "option" and not each.is_flag
        shown = placeholder(each) if takes_value else ""
        each.display_type_rich = lambda ctx, shown=shown: shown


class Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _hide_types(self.get_params(ctx))
        super().format_help(ctx, formatter)


class Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _hide_types(self.get_params(ctx))
        super().format_help(ctx, formatter)
