"""`demo` and `lab`: simulated servers, with and without a scripted fault."""

import signal
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from remediator.cli.common import AsJson, actor, err, has_terminal, out, print_json
from remediator.model.errors import UserError

if TYPE_CHECKING:
    from rich.console import Console

    from remediator.daemon.daemon import Daemon
    from remediator.lab.world import Lab

# Every command accepts --config. These two ignore it, because they make a site of their own.
Unused = Annotated[Path | None, typer.Option("--config", hidden=True)]


def demo(
    scenario: Annotated[
        str, typer.Argument(metavar="SCENARIO", help="The fault: locked-log, stall or mixed-mode.")
    ] = "stall",
    yes: Annotated[bool, typer.Option("--yes", help="Approve every plan without asking.")] = False,
    web: Annotated[
        bool, typer.Option("--web", help="Follow the demo in the web console, and approve there.")
    ] = False,
    as_json: AsJson = False,
    _: Unused = None,
) -> None:
    """Break a simulated Exchange cluster, and watch the daemon fix it."""
    from remediator.cli.narrator import Answers, Narrator
    from remediator.daemon.daemon import Daemon
    from remediator.lab.powershell import find_pwsh
    from remediator.lab.scenarios import scenario_named, write_site
    from remediator.lab.world import Lab

    story, console = scenario_named(scenario), err if as_json else out
    _interrupt_on_signals()
    find_pwsh(console.print)
    console.print(Text("A simulated two-node Exchange 2003 cluster, and the real daemon.", "bold"))
    console.print("The client, WinRM and PowerShell are real. The playbooks' minutes are seconds.")
    at_terminal = has_terminal()
    answers: Answers = (
        "itself" if yes else "web" if web else "terminal" if at_terminal else "itself"
    )
    if answers == "itself":
        why = "--yes was given" if yes else "There is no terminal"
        console.print(f"{why}, so the demo answers its own prompts.")
    console.print()
    with Lab("2003-cluster") as servers, ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        servers.mail.drain_rate = 200
        if web:
            daemon = stack.enter_context(_with_console(servers, folder, console))
        else:
            daemon = Daemon(write_site(servers, folder, policy={"mode": "act"}))
            stack.enter_context(daemon.in_background())
        ending = Narrator(daemon.controller, servers, story, console, answers).tell()
        if web and not as_json and (at_terminal or not yes):
            with suppress(KeyboardInterrupt):
                console.print("\nThe console stays up for you to look around. Ctrl-C ends it.")
                _wait_for_interrupt()
    if as_json:
        print_json(ending.document)
    raise typer.Exit(ending.exit_code)


@contextmanager
def _with_console(servers: "Lab", folder: Path, console: "Console") -> Iterator["Daemon"]:
    from remediator.daemon.daemon import Daemon
    from remediator.lab.scenarios import write_site
    from remediator.operator_commands.access import sign_in_link
    from remediator.web.server import serving

    with socket.create_server(("127.0.0.1", 0)) as listener:
        web = {"listen": f"127.0.0.1:{listener.getsockname()[1]}"}
        daemon = Daemon(write_site(servers, folder, policy={"mode": "act"}, web=web))
        site = daemon.controller.site
        with daemon.in_background(), serving(daemon.controller, listener):
            link = sign_in_link(daemon.controller.db, site, actor(site), actor(site).name)
            console.print(Text("Open this link, and sign in:", "bold"))
            console.print(f"{link}\n", soft_wrap=True)
            yield daemon


def lab(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="Where to make a site for the servers.")
    ] = Path("lab"),
    profile: Annotated[
        str,
        typer.Option(help="Which Windows and Exchange to simulate, such as windows or 2019-dag."),
    ] = "2003-cluster",
    _: Unused = None,
) -> None:
    """Start simulated servers, to try commands and playbooks on."""
    from remediator.lab.powershell import find_pwsh
    from remediator.lab.scenarios import scenario_named, scenarios_for, write_site
    from remediator.lab.world import Lab

    _interrupt_on_signals()
    find_pwsh(out.print)
    with Lab(profile) as servers, suppress(KeyboardInterrupt):
        config = write_site(servers, folder, policy={"mode": "observe"})
        out.print(f"{', '.join(servers.servers)}: up on loopback. In another terminal, try")
        for command in ("doctor", "daemon", "status"):
            out.print(f"  remediate {command} --config {config}", soft_wrap=True)
        mode = f"The daemon fixes nothing until {config} has `mode: act` under `policy`."
        out.print(mode, soft_wrap=True)
        scenarios = scenarios_for(servers)
        offer = "To break something, type its name here. " if scenarios else ""
        out.print(f"{offer}Ctrl-C ends the lab.")
        for each in scenarios:
            out.print(f"  {each.name:<11} {each.story}", soft_wrap=True)
        for typed in filter(None, map(str.strip, sys.stdin)):
            try:
                chosen = scenario_named(typed, scenarios)
            except UserError as error:
                err.print(str(error))
            else:
                with servers.lock:
                    chosen.begin(servers)
                out.print(chosen.story)
        _wait_for_interrupt()


def _wait_for_interrupt() -> None:
    # Short sleeps, because a signal that is handed to another thread does not end a long one.
    while True:
        time.sleep(0.2)


def _interrupt_on_signals() -> None:
    """So that the lab's PowerShell processes end with it."""
    # SIGINT too, because a shell makes its background jobs ignore it.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.default_int_handler)
