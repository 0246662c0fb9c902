"""`doctor`: tries each node, read-only. With `--deep`, it tries one node in a temporary folder."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from remediator.cli.common import DEFAULT_CONFIG, AsJson, Config, actor, err, out, print_json
from remediator.model.errors import UserError

if TYPE_CHECKING:
    from remediator.config.site import Site
    from remediator.operator_commands.doctor import NodeReport
    from remediator.operator_commands.doctor_deep.report import Finding

_MARKS = {
    "ok": Text("ok", "green"),
    "info": Text("-", "dim"),
    "warning": Text("warn", "yellow"),
    "failed": Text("FAIL", "bold red"),
}
_VERDICTS = {
    "held": Text("held", "green"),
    "failed": _MARKS["failed"],
    "not_tried": _MARKS["info"],
}
_DEEP_LABEL = 10


def doctor(
    node: Annotated[
        list[str] | None, typer.Option(help="Check only this node. You can repeat it.")
    ] = None,
    group: Annotated[
        list[str] | None, typer.Option(help="Check only this group. You can repeat it.")
    ] = None,
    deep: Annotated[
        bool,
        typer.Option(
            "--deep",
            help="Try Remediator's own scripts on one --node, in a temporary folder. With --json,"
            " the report names no host or account, and can be attached to a bug report.",
        ),
    ] = False,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Check each node's connection, rights, logs, probes and playbooks. Nothing is changed."""
    from remediator.config.load import load_site
    from remediator.operator_commands import rights
    from remediator.operator_commands.doctor import chosen_nodes, examining
    from remediator.store import disk

    if deep and (group or len(node or []) != 1):
        raise UserError("--deep tries exactly one node. Give --node NAME once, and no --group.")
    site = load_site(config)
    who = actor(site)
    # With --deep, scripts write and delete files on the node.
    grant = rights.require(site, who, "run" if deep else "view", "try the nodes")
    rights.require_nodes(site, who, grant, node or [], group or [], "try")
    if deep and node:
        raise typer.Exit(0 if _deep(site, node[0], as_json) else 1)
    nodes = [x for x in chosen_nodes(site, node or [], group or []) if grant.has_node(x.name)]
    reports = []
    with examining(site, nodes) as coming:
        for each in nodes:
            with err.status(Text(f"Trying {each.name}")):
                reports.append(next(coming))
            if not as_json:
                _print(reports[-1])
    ok = all(report.ok for report in reports) and not disk.is_full(site.settings)
    shortage = disk.shortage(site.settings)
    if as_json:
        listed = [asdict(report) | {"ok": report.ok} for report in reports]
        print_json({"ok": ok, "nodes": listed, "disk": shortage})
    else:
        if shortage:
            out.print(Text(shortage, "yellow"), soft_wrap=True)
        out.print(Text.assemble(_summary(reports), " Nothing was changed."))
    raise typer.Exit(0 if ok else 1)


def _summary(reports: list["NodeReport"]) -> Text:
    ready = sum(report.ok for report in reports)
    text = f"{ready} of {len(reports)} ready."
    for label, tried in (("Not ready", True), ("Not tried", False)):
        if names := [each.node for each in reports if not each.ok and each.tried == tried]:
            text += f" {label}: {', '.join(names)}."
    return Text(text, "green" if ready == len(reports) else "red")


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
        _print_row(mark, f"{label:{width}}", detail)
    out.print()


def _print_row(mark: Text, label: str, detail: Text) -> None:
    lead = Text.assemble("  ", mark, " " * (6 - len(mark)), f"{label}  ")
    # Wrapped only for a terminal, so that a saved report can be searched line by line.
    parts = detail.wrap(out, max(out.width - len(lead), 30)) if out.is_terminal else [detail]
    for part in parts:
        line = lead + part
        line.rstrip()
        out.print(line, soft_wrap=True)
        lead = Text(" " * len(lead))


def _deep(site: "Site", name: str, as_json: bool) -> bool:
    from remediator.operator_commands.doctor_deep.examination import examine

    node = site.inventory.node(name)
    if as_json:
        with err.status("Trying the node"):
            report = examine(site, node, _warn_of_folder)
        print_json(report.public())
        return report.ok
    through = f" (its scripts run on the gateway, {node.via})" if node.via else ""
    out.print(Text.assemble((node.name, "bold"), through), soft_wrap=True)
    with out.status(Text(f"Trying {node.name}")):
        report = examine(site, node, _print_finding)
    held, failed, untried = (
        sum(finding.status == status for finding in report.findings) for status in _VERDICTS
    )
    total = f"{held} held, {failed} did not hold, and {untried} could not be tried."
    out.print(Text.assemble("\n", (total, "red" if failed else "green")))
    if failed and report.held("connection"):
        advice = "To report a fault, add --json. That output names no host, account or path."
        out.print(advice, soft_wrap=True)
    return report.ok


def _print_finding(finding: "Finding") -> None:
    untried = finding.status == "not_tried"
    detail = Text(f"Not tried. {finding.detail}", "dim") if untried else Text(finding.detail)
    _print_row(_VERDICTS[finding.status], f"{finding.check:{_DEEP_LABEL}}", detail)
    if finding.private:
        _print_row(Text(), " " * _DEEP_LABEL, Text(f"-> {finding.private}", "cyan"))


def _warn_of_folder(finding: "Finding") -> None:
    """Said at once, because after Ctrl-C no report is printed."""
    if (finding.check, finding.status) == ("removal", "failed"):
        err.print(finding.detail, soft_wrap=True)
