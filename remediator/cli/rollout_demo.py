"""`demo rollout`: starts a rollout as `remediate run` does, and then looks at the servers."""

from collections.abc import Mapping
from typing import Any

from rich.console import Console

from remediator.approvals import actors, links
from remediator.cli.follow import follower
from remediator.cli.narrator import Answers, DemoResult, check_audit, say, wait_for_sign_in
from remediator.engine.controller import Controller
from remediator.lab.parts.power import Power
from remediator.lab.shop import ODD_ONE, PLAYBOOK, Shop
from remediator.operator_commands.answer import answer
from remediator.operator_commands.run import RunOptions, run
from remediator.operator_commands.where import Where

WHERE = Where(group="web", batch="2", max_failures=1)
COMMAND = (
    f"remediate run --playbook {PLAYBOOK}"
    f" --group {WHERE.group} --batch {WHERE.batch} --max-failures {WHERE.max_failures}"
)
_STORY = (
    "The shop is to get a new config. Each server is drained, given the config, rebooted, tested"
    f" and put back. Nobody has noticed that {ODD_ONE} lacks the certificate that the config needs."
)
_ENDING = (
    f"{ODD_ONE} failed its test while it was drained, and was rolled back."
    " One failure was allowed, so the rollout went on."
)


def tell(
    controller: Controller, shops: Mapping[str, Shop], console: Console, answers: Answers
) -> DemoResult:
    db, site = controller.db, controller.site

    def get_answer(approval: str) -> None:
        if answers == "itself":
            answer(db, site, actors.at_terminal(site.settings, "the demo"), approval, "approve")
        else:
            page = links.page_for(site.settings, approval)
            say(console, "console", "bold yellow", f"Answer at {page}")

    if answers == "web":
        wait_for_sign_in(db, console)
    say(console, "story", "bold", _STORY)
    say(console, "command", "bold", COMMAND)
    # Not `yes`, which would approve each node's plans one by one.
    options = RunOptions(asks=answers == "terminal", wait=answers != "terminal")
    ran = run(
        db,
        site,
        actors.at_terminal(site.settings),
        site.playbook(PLAYBOOK),
        options,
        follower(site, db, console, dry_run=False, waiting=get_answer),
        where=WHERE,
        variables={},
        key="",
    )
    servers = {name: _state_of(shop) for name, shop in shops.items()}
    if as_told := _went_as_told(ran.document["rollout"]["nodes"], servers):
        say(console, "story", "bold", _ENDING)
    say(console, "lab", "bold", _table(servers))
    intact = check_audit(db, site, console)
    document = ran.document | {"servers": servers, "audit_intact": intact}
    return DemoResult(document, 0 if as_told and intact else ran.outcome.exit_code or 1)


def _state_of(shop: Shop) -> dict[str, Any]:
    return {
        "config": shop.config,
        "boots": shop.server.part(Power).boots,
        "balancer": shop.states_on_balancer[-1],
    }


def _table(servers: Mapping[str, dict[str, Any]]) -> str:
    rows = [("server", "config in force", "reboots", "on LB01")]
    rows += [
        (name, x["config"] or "none: it is down", x["boots"], x["balancer"])
        for name, x in servers.items()
    ]
    lines = ("{:<8}{:<18}{:<9}{}".format(*row) for row in rows)
    return "\n".join(["What the servers themselves say:", *lines])


def _went_as_told(nodes: list[dict[str, Any]], servers: Mapping[str, dict[str, Any]]) -> bool:
    """Whether the odd one was rolled back and the rest updated, by the record and in fact."""
    for node in nodes:
        is_odd = node["target"] == ODD_ONE
        recorded = ("failed", True) if is_odd else ("resolved", False)
        state = {"config": "old" if is_odd else "new", "boots": 1, "balancer": "serving"}
        if (node["outcome"], node["rolled_back"]) != recorded or servers[node["target"]] != state:
            return False
    return True
