"""`alerts` and `zabbix-media-type`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.text import Text

from remediator.cli.common import (
    DEFAULT_CONFIG,
    AsJson,
    Config,
    actor,
    open_site,
    out,
    print_json,
    write_file,
)
from remediator.model.errors import UserError
from remediator.model.text import one_line

LISTED = 30
EXAMPLE_URL = "https://remediator.example.org:8470"
_STYLES = {"no_node": "bold yellow", "stale": "bold yellow", "incident": "green"}


def alerts(
    only_firing: Annotated[
        bool, typer.Option("--firing", help="List only the alerts that have not resolved.")
    ] = False,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10**9,
            metavar="N",
            help=f"List the newest N. The default is {LISTED}, or all with --json.",
        ),
    ] = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """List the alerts that monitoring systems have sent, and what became of each."""
    from remediator.operator_commands import alert_views, rights

    with open_site(config) as (site, db), db.read() as tx:
        grant, most = rights.viewable(site, actor(site)), limit or (None if as_json else LISTED)
        page = alert_views.page(tx, grant, most, only_firing=only_firing)
    if as_json:
        return print_json(page.rows)
    for alert in page.rows:
        _show(alert)
    if not page.rows:
        out.print("No alert is firing." if only_firing else "No alerts.")
    if page.next:
        out.print("There are older alerts. To see them, raise --limit.")
    return None


def _show(alert: dict[str, Any]) -> None:
    subject = one_line(alert["name"], 160) + (f" on {alert['node']}" if alert["node"] else "")
    standing = (alert["standing"].replace("_", " "), _STYLES.get(alert["standing"], ""))
    began = (f"{alert['started_at']}  ", "dim")
    title = Text.assemble(began, (subject, "bold"), f"  {alert['status']}, ", standing)
    labels = [f"{key}={x}" for key, x in sorted(alert["labels"].items()) if key != "alertname"]
    sent = one_line(f"From {alert['sender']}: {', '.join(labels) or 'no labels'}", 600)
    why = one_line(alert["why"], 600)
    if alert["resolved_because"]:
        why += f" It ended only because {alert['resolved_because']}."
    out.print(Text.assemble(title, "\n  ", (sent, "dim"), "\n  ", why), soft_wrap=True)


def zabbix_media_type(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")] = Path(
        "zabbix-media-type.yaml"
    ),
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Write the media type that Zabbix imports, with this site's address filled in."""
    from remediator.config.load import load_site

    web = load_site(config).settings.web
    if web is None:
        raise UserError("Zabbix sends alerts to the console's port. Add `web` to the settings.")
    if file.exists():
        raise UserError(f"{file} already exists. Remove it, or give another name.")
    # It is inside the package in a wheel, and beside it in a checkout.
    package = Path(__file__).parents[1]
    folder = next(
        x for x in (package / "zabbix", package.parent / "packaging/zabbix") if x.is_dir()
    )
    text = (folder / "media-type.yaml").read_text("utf-8")
    write_file(file, text.replace(EXAMPLE_URL, web.base).encode())
