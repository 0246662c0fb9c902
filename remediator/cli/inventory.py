"""`inventory`: the nodes, and where each came from."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table
from rich.text import Text

from remediator.cli.common import (
    DEFAULT_CONFIG,
    AsJson,
    Config,
    actor,
    err,
    open_state,
    out,
    print_json,
)
from remediator.model.text import counted, one_line

if TYPE_CHECKING:
    from remediator.config.site import Site


def inventory(
    accept: Annotated[
        bool,
        typer.Option("--accept", help="Take the new list of an import that has suddenly shrunk."),
    ] = False,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """List the nodes, and where each came from. No node is contacted.

    The command reads each import again, and a running daemon then takes up what has changed.
    """
    from remediator.config.imports.lists import Reading
    from remediator.config.load import load_site
    from remediator.operator_commands.inventory import listing

    site = load_site(config, reading=Reading("always"))
    if accept:
        site = _accept(config, site)
    found = listing(site, actor(site))
    if as_json:
        return print_json(found)
    _show_nodes(found["nodes"])
    for each in found["imports"]:
        _show_import(each)
    return None


def _accept(config: Path, held: "Site") -> "Site":
    from remediator.operator_commands.inventory import accept_shrunk_lists

    with open_state(held) as db:
        site, message = accept_shrunk_lists(db, config, held, actor(held))
    err.print(message, soft_wrap=True)
    return site


def _show_nodes(nodes: list[dict[str, Any]]) -> None:
    from remediator.config.imports.listing import some_of

    table = Table(box=None, pad_edge=False, header_style="dim")
    for title in ("name", "address", "groups", "from"):
        table.add_column(title, overflow="fold")
    troubles = defaultdict(list)
    for node in nodes:
        sources = ", ".join([node["source"], *node["also_in"]])
        cells = node["name"], node["address"], ", ".join(node["groups"]), sources
        table.add_row(*(one_line(cell, 1000) for cell in cells))
        if node["trouble"]:
            troubles[node["trouble"]].append(node["name"])
    out.print(table if nodes else "The inventory has no nodes.")
    for trouble, names in troubles.items():
        _say(f"The password of {some_of(names)} is refused: {trouble}.", "bold red")


def _show_import(imported: dict[str, Any]) -> None:
    from remediator.config.imports.listing import some_of

    out.print()
    _say(f"{imported['source']} gives {counted(imported['nodes'], 'node')}.", "bold")
    if not imported["act"]:
        _say("The daemon only observes its nodes, until its `import` entry says `act: true`.")
    for each in imported["left_out"]:
        _say(f"Left out {some_of(each['hosts'])}: {each['reason']}.")
    for warning in imported["warnings"]:
        _say(f"warning: {warning}", "yellow")
    if imported["trouble"]:
        _say(imported["trouble"], "bold red")


def _say(text: str, style: str = "") -> None:
    out.print(Text(one_line(text, 2000), style), soft_wrap=True)
