"""`test`: a playbook's timelines, on a virtual clock."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from remediator.cli.common import DEFAULT_CONFIG, AsJson, Config, err, out, print_json, write_file
from remediator.model.errors import UserError

if TYPE_CHECKING:
    from remediator.simulation.playbooks.results import Result


def test(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Files of tests. Absent: all the site's."),
    ] = None,
    shipped: Annotated[
        bool, typer.Option("--shipped", help="Run the shipped playbooks' tests.")
    ] = False,
    story: Annotated[
        bool, typer.Option("--story", help="Show what happened in tests that pass too.")
    ] = False,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")
    ] = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Run the tests of playbooks. Touches no node."""
    from remediator.config.load import SHIPPED, load_site, shipped_site
    from remediator.config.playbook_test_files import files_under, read_tests
    from remediator.simulation.playbooks import results
    from remediator.syntax.problems import Problem, SiteError, short

    has_site = config != DEFAULT_CONFIG or config.exists()
    site = load_site(config) if has_site else shipped_site()
    if not (has_site or files or shipped):
        err.print(f"There is no {config}, so these are the shipped playbooks' tests.")
        shipped = True
    for file in files or []:
        if not file.exists() and str(file) in site.playbooks:
            usual = short(site.settings.playbooks / "tests" / f"{file}.yaml")
            raise UserError(
                f"{file} is a playbook. Name a file of tests, such as {usual}, or give --shipped."
            )
    paths = [*(file.absolute() for file in files or []), *(files_under(SHIPPED) if shipped else [])]
    if folder := next((path for path in paths if path.is_dir()), None):
        raise UserError(f"{short(folder)} is a folder. Name files, or none to run all the site's.")
    if not (paths := paths or files_under(site.settings.playbooks)):
        raise UserError(
            f"There are no tests in {short(site.settings.playbooks / 'tests')}. Write one as"
            " PLAYBOOK.yaml there, or give --shipped."
        )
    problems: list[Problem] = []
    tests = read_tests(dict.fromkeys(paths), site, problems)
    if problems:
        raise SiteError(problems)
    ran = [results.run_test(site, each) for each in tests]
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
