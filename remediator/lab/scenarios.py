"""The demo's scenarios, and a site for the lab's servers whose waits are shortened to seconds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from remediator.lab.parts.locks import Locks
from remediator.lab.world import Lab
from remediator.model.errors import UserError

_MARK = "# Written by `remediate lab` or `remediate demo`, and written again by the next.\n"

QUICK_VARS = {
    "backlog_for": "2s",
    "drained_for": "1s",
    "verify_timeout": "4s",
    "grace": "3s",
    "free_for": "1s",
    "steady": "1s",
}


@dataclass(frozen=True)
class Scenario:
    name: str
    letter: str
    story: str
    begin: Callable[[Lab], object]
    probe: str
    """The probe whose readings the demo shows."""


SCENARIOS = (
    Scenario(
        "locked-log",
        "A",
        "A backup agent takes hold of the message tracking log, and does not let go.",
        lambda lab: lab.mail.server.part(Locks).start_backup(),
        "tracking.log_locked",
    ),
    Scenario(
        "stall",
        "B",
        "The System Attendant blocks on message tracking. Only the other node will cure it.",
        lambda lab: lab.mail.stall("failover", backlog=60, every=10),
        "queue.local",
    ),
    Scenario(
        "mixed-mode",
        "C",
        "Slow lookups of an Exchange 5.5 account stall tracking, and remote mail queues.",
        lambda lab: lab.mail.slow_lookups(backlog=60, every=10),
        "queue.remote",
    ),
)


WINDOWS_SCENARIOS = (
    Scenario(
        "crash",
        "",
        "The Print Spooler service crashes, and Windows does not restart it.",
        lambda lab: lab.first.services.crash("Spooler"),
        "service.running",
    ),
    Scenario(
        "stop-pool",
        "",
        "IIS stops the application pool Shop after a series of failures.",
        lambda lab: lab.first.iis.fail(lab.first.iis.add("Shop")),
        "iis.pool_running",
    ),
)


def scenarios_for(lab: Lab) -> tuple[Scenario, ...]:
    if lab.profile.exchange:
        return SCENARIOS
    return () if lab.profile.cluster else WINDOWS_SCENARIOS


def scenario_named(
    name: str, among: tuple[Scenario, ...] = SCENARIOS, *, also: Sequence[str] = ()
) -> Scenario:
    """`also` has other names that the command takes, for the error."""
    for each in among:
        if name and name.casefold() in (each.name, each.letter.casefold()):
            return each
    names = ", ".join([*(each.name for each in among), *also]) or "none for this profile"
    raise UserError(f"There is no scenario {name}. There are: {names}.")


def write_site(
    lab: Lab, folder: Path, *, groups: Sequence[str] = ("services", "iis"), **settings: Any
) -> Path:
    """Writes a site for the lab into `folder`, and returns the path of its settings file.

    An existing settings file is kept, because the user may have edited it. Servers without
    Exchange join `groups`, so that the shipped playbooks watch them.
    """
    config, nodes = folder / "remediator.yaml", folder / "inventory" / "lab.yaml"
    # Set as this file's defaults, so that the short waits never apply to real servers in other
    # files.
    inventory: dict[str, Any] = {"defaults": {"vars": QUICK_VARS}} | lab.inventory()
    if not lab.profile.exchange:
        for node in inventory["nodes"].values():
            node["groups"] = [*node.get("groups", []), *groups]
    try:
        is_ours = nodes.exists() and nodes.read_bytes().startswith(_MARK.strip().encode())
        if not is_ours and (config.exists() or nodes.exists()):
            raise UserError(f"{folder} holds another site. Give the lab a folder of its own.")
        nodes.parent.mkdir(parents=True, exist_ok=True)
        nodes.touch(mode=0o600)  # It holds the lab's passwords.
        nodes.write_text(_MARK + yaml.safe_dump(inventory, sort_keys=False), encoding="utf-8")
        if not config.exists():
            config.write_text(yaml.safe_dump(settings), encoding="utf-8")
    except OSError as error:
        raise UserError(f"Cannot write a site in {folder}: {error.strerror}.") from None
    return config
