"""`test`: a playbook's timelines, on a virtual clock."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from remediator.cli.common import (
    DEFAULT_CONFIG,
    AsJson,
    Config,
    err,
    names_a_site,
    out,
    print_json,
    write_file,
)

if TYPE_CHECKING:
    from remediator.simulation.playbooks.results import Result


def test(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", help="Files of tests. Name none to run all of the site's."),
    ] = None,
    shipped: Annotated[
        bool, typer.Option("--shipped", help="Run the shipped playbooks' tests.")
    ] = False,
    story: Annotated[
        bool, typer.Option("--story", help="Also show what happened in the tests that pass.")
    ] = False,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")
    ] = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Run playbooks' tests, on a virtual clock. No node is contacted."""
    from remediator.config.load import load_site, shipped_site
    from remediator.simulation.playbooks import results
    from remediator.simulation.playbooks.suite import load_tests

    has_site = names_a_site(config)
    site = load_site(config) if has_site else shipped_site()
    if not (has_site or files or shipped):
        err.print(f"There is no {config}, so these are the shipped playbooks' tests.")
        shipped = True
    ran = [results.run_test(site, each) for each in load_tests(site, files or [], shipped=shipped)]
    if junit:
        write_file(junit, results.as_junit(ran))
    if as_json:
        print_json(results.as_json(ran))
    else:
        _print(ran, story)
    raise typer.Exit(1 if any(result.differences for result in ran) else 0)


def _print(ran: "list[Result]", with_stories: bool) -> None:
    for playbook, own in groupby(ran, key=lambda result: result.playbook):
        out.print(Text(playbook, "bold"))
        for result in own:
            mark = ("  FAIL  ", "bold red") if result.differences else ("  ok    ", "green")
            out.print(Text.assemble(mark, result.name), soft_wrap=True)
            if result.differences:
                _print_differences(result)
            if result.differences or with_stories:
                for line in [*result.story, ""]:
                    out.print(Text(f"     {line}".rstrip(), "dim"), soft_wrap=True)
    failed = sum(bool(result.differences) for result in ran)
    total = f"\n{len(ran) - failed} passed, {failed} failed."
    out.print(Text(total, "bold red" if failed else "bold green"))


def _print_differences(result: "Result") -> None:
    out.print(f"        {result.file}:{result.line}", soft_wrap=True)
    columns = (Column(name, overflow="fold") for name in ("", "Expected", "Actual"))
    table = Table(*columns, box=None, pad_edge=False)
    for each in result.differences:
        table.add_row(each.key, Text(each.expected, "green"), Text(each.actual, "red"))
    out.print(Padding(table, (0, 0, 1, 8), expand=False))
