"""What `remediate check` finds wrong with the reports that are to be mailed."""

from remediator.config.mail_url import mail_service
from remediator.config.site_checks import SiteAsRead
from remediator.model.errors import UserError
from remediator.model.text import suggestion


def check_reports(as_read: SiteAsRead) -> None:
    nodes, report = as_read.site.inventory.nodes.values(), as_read.settings.report
    for name, wanted in as_read.site.settings.reports.items():
        group = wanted.group
        if group and as_read.inventory.complete and not any(x.in_any([group]) for x in nodes):
            near = suggestion(group, {each for node in nodes for each in node.groups})
            report(("reports", name, "group"), f"no node is in the group `{group}`{near}")
        try:
            url = wanted.url.reveal()
        except UserError:
            continue  # Reported with the other secrets.
        try:
            mail_service(url, "any" if wanted.password else None)
        except UserError as error:
            report(("reports", name, "url"), f"`url`: {error}")
