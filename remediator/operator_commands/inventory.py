"""The nodes of the inventory, and the state of its imports."""

from pathlib import Path
from typing import Any

from remediator.approvals.actors import Actor
from remediator.config.imports.listing import some_of
from remediator.config.imports.lists import Imported, Reading
from remediator.config.imports.passwords import RefusedPassword
from remediator.config.inventory import Node
from remediator.config.load import load_site
from remediator.config.site import Site
from remediator.model.errors import Forbidden
from remediator.operator_commands.rights import require, viewable
from remediator.store import audit
from remediator.store.database import Database


def listing(site: Site, actor: Actor) -> dict[str, Any]:
    """An import names other teams' hosts, so it is shown only to those who may view every node."""
    grant = viewable(site, actor)
    nodes = sorted(site.inventory.nodes.values(), key=lambda node: node.name.casefold())
    return {
        "nodes": [_node(site, node) for node in nodes if grant.has_node(node.name)],
        "imports": [_import(site, each) for each in site.imports if grant.nodes is None],
    }


def accept_shrunk_lists(db: Database, config: Path, held: Site, actor: Actor) -> tuple[Site, str]:
    """Returns the site with the shorter lists, and what to tell the actor."""
    verb = "accept a list that has shrunk"
    # Dropping nodes stops all changes on them, as a pause does.
    if require(held, actor, "pause", verb).nodes is not None:
        raise Forbidden(f"{actor.name} may not {verb}, because they are limited to some groups.")
    shrunk = [x.source.name for x in held.imports if x.trouble and x.trouble.kind == "shrunk"]
    if not shrunk:
        return held, "No list has shrunk, so there is nothing to accept."
    site = load_site(config, reading=Reading("never_read", accept=True))
    gone = [name for name in held.inventory.nodes if not site.inventory.find(name)]
    summary = f"Accepted the shorter list of {' and '.join(shrunk)}"
    summary += f", which drops {some_of(gone)}" if gone else ""
    with db.write() as tx:
        audit.append(tx, "import.accepted", summary, actor=actor.name, detail={"nodes": gone})
    return site, f"{summary}."


def _node(site: Site, node: Node) -> dict[str, Any]:
    source, *others = site.sources[node.name]
    return {
        "name": node.name,
        "address": node.address,
        "port": node.port_used,
        "ssl": node.ssl,
        "auth": node.auth,
        "username": node.username,
        "groups": node.groups,
        "source": source,
        "also_in": others,
        "only_observed": node.only_observed,
        "trouble": node.password.root if isinstance(node.password, RefusedPassword) else None,
    }


def _import(site: Site, imported: Imported) -> dict[str, Any]:
    source, listing = imported.source, imported.listing
    return {
        "source": source.name,
        "kind": source.kind,
        "act": imported.entry.act,
        "nodes": sum(source.name in site.sources[name] for name in site.inventory.nodes),
        "left_out": [
            {"reason": reason, "count": len(names), "hosts": names}
            for reason, names in imported.left_out.items()
        ],
        "warnings": imported.warnings(listing.warnings if listing else {}, "for"),
        "trouble": imported.trouble and imported.trouble.text,
    }
