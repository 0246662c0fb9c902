"""`init`, `check` and `schema`: making a site and finding its mistakes."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich.table import Column, Table
from rich.text import Text

from remediator.cli.common import DEFAULT_CONFIG, AsJson, Config, err, out, print_json
from remediator.model.errors import UserError
from remediator.model.text import counted

if TYPE_CHECKING:
    from remediator.config.policy import Mode
    from remediator.config.problems import Problem
    from remediator.config.site import Site


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="Where to make the site.")
    ] = Path(),
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Make a new site: settings, an inventory, and an example playbook with its tests.

    The command never overwrites a file.
    """
    from remediator.config.new_site import make_site

    settings = folder / config
    files = make_site(settings)
    if as_json:
        kept = [str(path) for path, written in files.items() if not written]
        print_json({"created": [str(path) for path in files if files[path]], "kept": kept})
        return
    for path, written in files.items():
        word = ("created", "green") if written else ("kept   ", "yellow")
        out.print(Text.assemble(word, f" {path}"), soft_wrap=True)
    where = "" if settings == DEFAULT_CONFIG else f" --config {settings}"
    servers = settings.parent / "inventory" / "servers.yaml"
    out.print(f"\nNext, list or import your servers in {servers}, and run:", soft_wrap=True)
    out.print(f"  remediate check{where}\n  remediate discover{where}", soft_wrap=True)


def check(config: Config = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Find every mistake in the site's files. No node is contacted."""
    from remediator.config.check import check_site
    from remediator.config.problems import SiteError

    try:
        found = check_site(config)
    except UserError as error:
        if as_json:
            missing = {"file": str(config), "line": None, "cause": str(error)}
            print_json({"ok": False, "errors": [missing], "warnings": []})
        raise
    site = found.site
    if as_json:
        problems = {"errors": _listed(found.errors), "warnings": _listed(found.warnings)}
        names = {"nodes": list(site.inventory.nodes), "playbooks": sorted(site.playbooks)}
        print_json({"ok": not found.errors} | problems | names)
        raise typer.Exit(2 if found.errors else 0)
    if found.errors:
        raise UserError(f"{SiteError(found.errors)}\n{counted(len(found.errors), 'error')}.")
    _show_watching(site)
    for warning in found.warnings:
        err.print(Text.assemble(("warning: ", "yellow"), str(warning)), soft_wrap=True)
    nodes, playbooks = len(site.inventory.nodes), len(site.playbooks)
    summary = f" {counted(nodes, 'node')}, {counted(playbooks, 'playbook')}."
    out.print(Text.assemble(("The site is valid:", "green"), summary))


def schema(
    kind: Annotated[
        Literal["settings", "inventory", "playbook", "test", "action", "probe"],
        typer.Argument(
            metavar="KIND", help="settings, inventory, playbook, test, action or probe."
        ),
    ] = "playbook",
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Print the JSON Schema with which an editor completes one kind of file."""
    from remediator.config import schema as schemas
    from remediator.config.load import load_catalogue

    catalogue = load_catalogue(config.absolute().parent / "actions")
    print_json(schemas.schema(schemas.Kind(kind), catalogue))


def _listed(problems: "list[Problem]") -> list[dict[str, Any]]:
    return [{"file": str(each.file), "line": each.line, "cause": each.cause} for each in problems]


def doing(modes: "Mapping[Mode, list[str]]") -> str:
    """As in `act on WEB01; observe 5 nodes`."""
    return "; ".join(
        f"{'act on' if mode == 'act' else mode} "
        + (", ".join(nodes) if len(nodes) < 4 else counted(len(nodes), "node"))
        for mode, nodes in modes.items()
    )


def _show_watching(site: "Site") -> None:
    """What the daemon would do with this site, which is the thing most easily got wrong."""
    heads = "Playbook", "Groups", "The daemon would"
    table = Table(*(Column(x, overflow="fold") for x in heads), box=None, pad_edge=False)
    inventory, unused = site.inventory, 0
    for name, modes in sorted(site.modes_by_playbook().items()):
        playbook = site.playbooks[name]
        nodes = inventory.in_any(playbook.groups)
        if not nodes and name not in site.own:
            unused += 1
            continue
        does = doing(modes)
        in_use = [x for x in playbook.groups or [] if inventory.in_any([x])]
        groups = "all nodes" if playbook.groups is None else ", ".join(in_use or playbook.groups)
        idle = "watch no node (mode: off)" if nodes else "watch no node"
        table.add_row(name, groups, does or idle, style="" if does else "dim")
    if table.row_count:
        out.print(table)
    if unused:
        out.print(
            f"No node is in the group of {counted(unused, 'shipped playbook')}."
            " `remediate discover` finds where they belong.",
            soft_wrap=True,
        )
