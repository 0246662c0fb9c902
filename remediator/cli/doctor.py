"""`doctor`: tries each node, read-only."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from remediator.cli.common import DEFAULT_CONFIG, AsJson, Config, err, out, print_json

if TYPE_CHECKING:
    from remediator.operator_commands.doctor import NodeReport

_MARKS = {
    "ok": Text("ok", "green"),
    "info": Text("-", "dim"),
    "warning": Text("warn", "yellow"),
    "failed": Text("FAIL", "bold red"),
}


def doctor(
    node: Annotated[
        list[str] | None, typer.Option(help="Check only this node. You can repeat it.")
    ] = None,
    group: Annotated[
        list[str] | None, typer.Option(help="Check only this group. You can repeat it.")
    ] = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Check each node's connection, rights, logs, probes and playbooks. Nothing is changed."""
    from remediator.config.load import load_site
    from remediator.operator_commands.doctor import chosen_nodes, examining
    from remediator.store import disk

    site = load_site(config)
    nodes = chosen_nodes(site, node or [], group or [])
    reports = []
    with examining(site, nodes) as coming:
        for each in nodes:
            with err.status(Text(f"Trying {each.name}")):
                reports.append(next(coming))
            if not as_json:
                _print(reports[-1])
    failed = [report.node for report in reports if not report.ok]
    shortage, ok = disk.shortage(site.settings), not (failed or disk.is_full(site.settings))
    if as_json:
        listed = [asdict(report) | {"ok": report.ok} for report in reports]
        print_json({"ok": ok, "nodes": listed, "disk": shortage})
    else:
        if shortage:
            out.print(Text(shortage, "yellow"), soft_wrap=True)
        ready = f"{len(nodes) - len(failed)} of {len(nodes)} ready."
        trouble = f" Not ready: {', '.join(failed)}." if failed else ""
        out.print(
            Text.assemble((ready + trouble, "red" if failed else "green"), " Nothing was changed.")
        )
    raise typer.Exit(0 if ok else 1)


def _print(report: "NodeReport") -> None:
    rows: list[tuple[Text, str, Text]] = []
    for at, finding in enumerate(report.findings):
        if finding.name and report.findings[at - 1].check != finding.check:
            rows.append((Text(), f"{finding.check.title()}s", Text()))
        label = f"  {finding.name}" if finding.name else finding.check.title()
        detail = Text(finding.detail, "dim" if finding.status == "info" else "")
        rows.append((_MARKS[finding.status], label, detail))
        if finding.remedy:
            rows.append((Text(), "", Text(f"-> {finding.remedy}", "cyan")))
    width = max(len(label) for _, label, _ in rows)
    out.print(Text(report.node, "bold"))
    for mark, label, detail in rows:
        lead = Text.assemble("  ", mark, " " * (6 - len(mark)), f"{label:{width}}  ")
        # Wrapped only for a terminal, so that a saved report can be searched line by line.
        parts = detail.wrap(out, max(out.width - len(lead), 30)) if out.is_terminal else [detail]
        for part in parts:
            line = lead + part
            line.rstrip()
            out.print(line, soft_wrap=True)
            lead = Text(" " * len(lead))
    out.print()
