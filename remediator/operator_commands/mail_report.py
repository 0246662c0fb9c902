"""Mail one of the site's `reports` now, as a trial."""

from remediator.approvals.actors import Actor
from remediator.config.site import Site
from remediator.model.errors import Forbidden, NotFound
from remediator.model.grant import WHOLE_SITE
from remediator.model.text import hint
from remediator.operator_commands import rights
from remediator.report import mail, schedule, summary
from remediator.store.database import Database


def mail_report(db: Database, site: Site, actor: Actor, name: str) -> mail.Sent:
    """Only someone who may view all that the report covers may send it."""
    grant, reports = rights.viewable(site, actor), site.settings.reports
    if name not in reports:
        raise NotFound(f"`reports` in the settings has no `{name}`{hint(name, reports)}")
    covered = summary.within_group(site, WHOLE_SITE, reports[name].group).nodes
    if grant.playbooks is not None or not all(map(grant.has_node, covered or [None])):
        raise Forbidden(f"{actor.name} may not mail {name}: it covers more than they may view.")
    return schedule.mail_now(db, site, name, actor.name)
