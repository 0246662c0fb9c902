"""`status`, `incidents` and `show`."""

import time
from collections.abc import Iterator, Sequence
from itertools import chain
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
    open_site,
    open_state,
    out,
    print_json,
)
from remediator.cli.searching import Search, Since, Until
from remediator.model.errors import UserError
from remediator.model.text import counted, one_line

if TYPE_CHECKING:
    from remediator.config.site import Site

NODES_LISTED = 20
_OWED, _LEFT = "id playbook target owed waiting_for", "run change"
_PARTLY_READ = "up, partly read"
_STYLES = {"up": "green", "down": "bold red"} | dict.fromkeys(
    ["open", "not tried", "not watched", _PARTLY_READ], "bold yellow"
)
_SEVERITIES = {"fault": "bold red", "warning": "bold yellow", "activity": "bold"}
_KEEPS_RUNNING = "A daemon that is running has not loaded this, and keeps the last good version."
_PARTLY_LOADED = "Until that is mended, `status` may leave out nodes or misjudge them."


def status(config: Config = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Show the daemon, the nodes, and whatever is open, waiting or due."""
    from remediator.operator_commands import rights
    from remediator.operator_commands.status import status

    site, errors = _site_or_what_is_left(config)
    with open_state(site) as db, db.read() as tx:
        state = status(tx, site, rights.viewable(site, actor(site)), has_errors=bool(errors))
    (print_json if as_json else _show_status)(state)
    if errors:
        raise UserError(f"{errors}\n{_PARTLY_LOADED}")


def _site_or_what_is_left(config: Path) -> tuple["Site", UserError | None]:
    """A daemon works on after a bad edit, and that is when people most want to see it."""
    from remediator.config.summary import Summary

    if (summary := Summary(config)).site:
        return summary.site, None

    from remediator.config.load import load_site, read_site
    from remediator.config.problems import SiteError

    try:
        summary.save(site := load_site(config))
        return site, None
    except SiteError as errors:
        as_read = read_site(config)
        if as_read.has_bad_settings:  # They say where the state is, and who may see it.
            raise UserError(f"{errors}\n{_KEEPS_RUNNING}") from None
        return as_read.site, errors


def _show_status(state: dict[str, Any]) -> None:
    for concern in state["concerns"]:
        out.print(Text(f"{concern['title']}.", _SEVERITIES[concern["severity"]]))
        for line in concern["details"]:
            out.print(Text(f"  {one_line(line, 2000)}"), soft_wrap=True)
    out.print(Text("" if state["concerns"] else f"{state['headline']}.\n", "green"))
    if state["daemons"]:
        mark = ("running", "yellow" if state["trouble"] else "green")
        out.print(Text.assemble("Daemon: ", mark, f" ({', '.join(state['daemons'])})"))
    else:
        how = "running, but not working" if state["running"] else "not running"
        out.print(Text.assemble("Daemon: ", (how, "bold red")))
    overrides = ", except where `policy.overrides` sets another" if state["overrides"] else ""
    out.print(f"Mode: {state['mode']}{overrides}")
    if observed := state["only_observed"]:
        why = "because an `import` does not say `act: true`"
        out.print(f"Only observed: {counted(observed, 'node')}, {why}", soft_wrap=True)
    for pause in state["pauses"]:
        out.print(Text(one_line(pause, 2000), "bold yellow"), soft_wrap=True)
    _show_nodes(state["nodes"])
    _table("Open incidents", state["incidents"], "id playbook target key opened_at outcome")
    _table("Runs", state["runs"], "id playbook target actor started_at")
    for run in state["runs"]:
        waiting = run["waiting_for"] or "a daemon to take it"
        out.print(Text(f"{run['id']} is waiting for {one_line(waiting)}.", "dim"), soft_wrap=True)
    _table("Waiting for approval", state["approvals"], "id playbook node expires_at")
    _show_to_put_back(state["to_put_back"])
    _table("Unknown results (see `remediate settle`)", state["unknown"], "run action host sent_at")
    _table("Cleanup that is owed (see `remediate finish`)", state["owed"], _OWED)
    _table("Changes left in place (see `remediate undo` and `close`)", state["left"], _LEFT)
    parts = ("incidents", "runs", "approvals", "to_put_back", "unknown", "owed", "left")
    if not any(state[part] for part in parts):
        out.print("\nNothing is open, waiting or due.")


def _show_to_put_back(changes: list[dict[str, Any]]) -> None:
    if changes:
        out.print(Text("\nTo be put back (see `remediate undo`, `cancel` and `close`)", "bold"))
    for each in changes:
        change = f"{each['run']}  {each['action']} on {each['host']}: {each['change']}"
        out.print(Text(one_line(change, 600)), soft_wrap=True)
        out.print(Text(f"  {each['then']}", "dim"), soft_wrap=True)


def _show_nodes(nodes: list[dict[str, Any]]) -> None:
    from remediator.operator_commands.node_states import UNWATCHED_BY_DESIGN

    watched = [node for node in nodes if node["condition"] not in UNWATCHED_BY_DESIGN]
    listed = nodes
    if len(nodes) > NODES_LISTED:
        up = sum(node["condition"] in ("up", "partly read") for node in watched)
        others = f", and {len(nodes) - len(watched)} need no watching" if nodes != watched else ""
        out.print(f"Nodes: {up} of {len(watched)} are up{others}")
        # With no daemon, that would be every node.
        unwatched = [node for node in watched if node["condition"] == "not watched"]
        listed = [node for node in watched if node["condition"] not in ("up", "not watched")]
        listed += unwatched if len(unwatched) <= NODES_LISTED else []
    rows = [x | {"state": x["condition"].replace("partly read", _PARTLY_READ)} for x in listed]
    _table("Nodes", rows, "name state last_heard trouble")
    unreadable = [
        {"node": node["name"], "what": what, "needed_by": playbooks, "trouble": why}
        for node in watched
        for what, playbooks, why in _unreadable(node)
    ]
    _table("Cannot be read (see `remediate doctor`)", unreadable, "node what needed_by trouble")


def _unreadable(node: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    for log, why in node["unreadable"].items():
        yield f"log {log}", "", why
    for each in node["unreadable_probes"]:
        yield f"probe {each['probe']}", ", ".join(each["playbooks"]), each["trouble"]


def incidents(
    only_open: Annotated[
        bool, typer.Option("--open", help="List only the open incidents.")
    ] = False,
    words: Search = "",
    node: Annotated[
        str | None, typer.Option(help="List only those of this node, cluster or group.")
    ] = None,
    playbook: Annotated[str | None, typer.Option(help="List only those of this playbook.")] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="List the newest N. The default is 30, or all with --json."
        ),
    ] = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """List incidents, open and closed."""
    from remediator.model.periods import parse_period
    from remediator.model.words import Words
    from remediator.operator_commands import rights, views
    from remediator.store import history_search
    from remediator.store.incidents import ROWS
    from remediator.store.visibility import Visible

    period, most = parse_period(since, until, time.time()), limit or (2**62 if as_json else 30)
    search = history_search.Search(
        Words.parse(words), only_open or None, node=node, playbook=playbook, period=period
    )
    with open_site(config) as (site, db), db.read() as tx:
        visible = Visible(tx, rights.viewable(site, actor(site))).incidents
        page = history_search.page(tx, site, ROWS, visible, search, limit=most, to_the_end=True)
    found = [views.incident(row) for row in page.rows]
    if as_json:
        print_json(found)
    elif found:
        found = [each | {"state": "open" if each["open"] else "closed"} for each in found]
        _table(None, found, "id playbook target key opened_at state outcome")
        if page.next and not limit:
            err.print(f"These are the newest {most}. For older ones, give a higher --limit.")
    else:
        out.print("No incidents.")


def show(
    id: Annotated[
        str, typer.Argument(metavar="ID", help="The ID of an incident, run or approval.")
    ],
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on printing until the run has ended.")
    ] = False,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Show everything that happened in an incident or a run, with the logs of its steps."""
    from remediator.cli import step_log
    from remediator.cli.story import outcome_style
    from remediator.operator_commands import rights, views

    if follow and as_json:
        raise UserError("--json prints one document, so it does not go with --follow.")
    with open_site(config) as (site, db):
        with db.read() as tx:
            rights.require_story(tx, site, actor(site), id)
            story = views.story(tx, id)
        if as_json:
            return print_json(story)
        title = f"{story['id']}  {story['playbook']} on {story['target']}: "
        outcome = (story["outcome"] or "under way", outcome_style(story["outcome"]))
        still_open = ", still open" if story.get("open") else ""
        out.print(Text.assemble(title, outcome, still_open, style="bold"))
        if cure := story["cure"]:
            earlier = (f"Before that, {x['summary']}" for x in reversed(cure["tries"][:-1]))
            out.print(Text(" ".join([cure["summary"], *earlier])), soft_wrap=True)
        entries = step_log.in_order(story["records"], story["log"])
        day = None
        for entry in chain(entries, step_log.later(db, story) if follow else ()):
            if day != (day := entry["at"][:10]):
                out.print(Text(day, "dim"))
            step_log.tell(out, entry)
    # A rollout's last record has its table, but what was unknown or owed then may be over now.
    if story["outcome"] in ("unknown", "blocked") or not (story["outcome"] or follow):
        _table("As things stand", story.get("nodes", ()), "target outcome run detail")
    return None


def _table(title: str | None, rows: Sequence[dict[str, Any]], columns: str) -> None:
    """Columns that are empty in every row are left out."""
    if not rows:
        return
    names = [name for name in columns.split() if any(row[name] for row in rows)]
    table = Table(box=None, pad_edge=False, header_style="dim")
    for name in names:
        whole = name in ("id", "run") or name.endswith("_at")
        table.add_column(name.removesuffix("_at").replace("_", " "), no_wrap=whole, overflow="fold")
    for row in rows:
        cells = (one_line(str(row[name] or "")) for name in names)
        table.add_row(*(Text(cell, _STYLES.get(cell, "")) for cell in cells))
    if title:
        out.print(Text(f"\n{title}", "bold"))
    out.print(table)
