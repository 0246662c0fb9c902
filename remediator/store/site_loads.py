"""Audits each load of the site, with what it changed or why it was refused."""

from remediator.config import outline
from remediator.config.site import Site
from remediator.model.notices import Notice
from remediator.model.text import clip, counted
from remediator.store import audit, outbox
from remediator.store.database import Tx


def record_load(tx: Tx, site: Site) -> None:
    last = next(audit.search(tx, kind="site.loaded", last=1), None)
    now = outline.outline(site)
    changes = outline.changes(last["detail"]["outline"], now) if last else []
    nodes, playbooks = len(site.inventory.nodes), len(site.playbooks)
    summary = f"Loaded {counted(nodes, 'node')} and {counted(playbooks, 'playbook')}"
    if changes:
        summary += f". {clip('; '.join(changes), 1000)}"
    audit.append(tx, "site.loaded", summary, detail={"changes": changes, "outline": now})


def record_refusal(tx: Tx, error: Exception) -> None:
    title = "An edit was not loaded. The last good version keeps running."
    audit.append(tx, "site.refused", f"{title} {error}")
    outbox.post(tx, Notice(title=title, lines=str(error).splitlines(), severity="warning"))
