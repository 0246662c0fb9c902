"""`notify-test`."""

import typer
from rich.text import Text

from remediator.cli.common import DEFAULT_CONFIG, AsJson, Config, actor, out, print_json
from remediator.model.errors import UserError

_STYLES = {"ok": "green", "accepted": "yellow", "failed": "bold red"}


def notify_test(config: Config = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Send a test notice to every route, and check that each chat can receive answers."""
    from remediator.config.load import load_site
    from remediator.operator_commands.rights import require_owner
    from remediator.operator_commands.try_routes import try_routes

    site = load_site(config)
    require_owner(site, actor(site), "send a test to every route")
    if not (tried := try_routes(site.settings)):
        raise UserError(f"{config} has no `notify`, at the top or for an approver. Add one.")
    if as_json:
        print_json(tried)
    width = max(len("failed"), *(len(each["result"]) for each in tried)) + 2
    for each in [] if as_json else tried:
        mark = Text(each["result"].ljust(width), _STYLES[each["result"]])
        service = f" ({each['service']})" if each["service"] else ""
        more = f": {said}" if (said := each["trouble"] or each["note"]) else ""
        out.print(mark + f"{each['route']}{service}{more}", soft_wrap=True)
    raise typer.Exit(0 if all(each["ok"] for each in tried) else 1)
