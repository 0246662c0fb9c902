"""The list of commands, and the one place where an error becomes an exit code."""

import atexit
import gc
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from remediator import __version__
from remediator.cli import (
    access,
    alerts,
    approvals,
    artifacts,
    audit,
    control,
    daemon,
    demo,
    discover,
    doctor,
    inventory,
    notify,
    playbooks,
    replay,
    report,
    run,
    site,
    state,
    status,
    testing,
)
from remediator.cli.common import err
from remediator.cli.help import Command, Group
from remediator.model.errors import UserError


def _print_version(asked: bool) -> None:
    if asked:
        print(f"remediator {__version__}")
        raise typer.Exit


def remediate(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Watch Windows servers, and fix incidents from playbooks.

    To run a playbook by hand: remediate --playbook NAME --node NODE
    """


COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Try it": [demo.demo, demo.lab, replay.replay, testing.test],
    "Set up": [
        site.init,
        site.check,
        inventory.inventory,
        discover.discover,
        doctor.doctor,
        notify.notify_test,
        access.login,
        access.token,
        alerts.zabbix_media_type,
        site.schema,
    ],
    "Run playbooks": [playbooks.playbooks, run.run, daemon.daemon],
    "Back up and move": [state.backup, state.move_state],
    "Answer requests for approval": [
        approvals.approvals,
        approvals.approve,
        approvals.skip,
        approvals.deny,
    ],
    "See what is happening": [
        status.status,
        status.incidents,
        alerts.alerts,
        status.show,
        artifacts.artifacts,
        report.report,
    ],
    "Stop, undo and retry": [
        control.pause,
        control.resume,
        control.cancel,
        run.undo,
        run.finish,
        control.close,
        control.retry,
        control.settle,
    ],
}
_BRIEF = {"status", "pause", "resume", "check", "playbooks", "inventory"}
"""They keep nearly all that they make, and soon end, so collecting garbage would only slow them."""


def _app_with(commands: dict[str, list[Callable[..., None]]]) -> typer.Typer:
    made = typer.Typer(
        cls=Group,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    made.callback()(remediate)
    for panel, functions in commands.items():
        for function in functions:
            made.command(cls=Command, rich_help_panel=panel)(function)
    return made


app = _app_with(COMMANDS)
app.add_typer(playbooks.new, name="new", rich_help_panel="Set up")
app.add_typer(audit.app, name="audit", rich_help_panel="See what is happening")


def _app_for(name: str) -> typer.Typer:
    """Typer builds the options of every command that it has, even to run only one."""
    for panel, functions in COMMANDS.items():
        for function in functions:
            if function.__name__.replace("_", "-") == name:
                return _app_with({panel: [function]})
    return app


def _expand_shorthand(arguments: list[str]) -> list[str]:
    """`--config FILE` may come before the command, and `--playbook` alone stands for `run`."""
    if arguments[:1] == ["--config"] and arguments[2:] and not arguments[2].startswith("-"):
        return [*arguments[2:], *arguments[:2]]
    names_playbook = any(each.partition("=")[0] == "--playbook" for each in arguments)
    if names_playbook and arguments[0].startswith("-"):
        return ["run", *arguments]
    return arguments


def main(arguments: list[str] | None = None) -> None:
    """Without `arguments`, it takes those of the process, which ends when the command does."""
    words = _expand_shorthand(sys.argv[1:] if arguments is None else arguments)
    name = words[0] if words else ""
    if arguments is None and name in _BRIEF:
        gc.disable()
        atexit.register(gc.freeze)  # Python would collect once more as it ends.
    try:
        _app_for(name)(words, prog_name="remediate")
    except UserError as error:
        err.print(str(error), soft_wrap=True)
        sys.exit(2)
