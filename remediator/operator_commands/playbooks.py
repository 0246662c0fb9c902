"""The site's playbooks, and what one of them would do where."""

from dataclasses import asdict
from typing import Any

from remediator.approvals.actors import Actor
from remediator.config.inventory import Node
from remediator.config.playbook import Playbook
from remediator.config.site import Site
from remediator.config.var_checks import ANY_NODE
from remediator.model.errors import UserError
from remediator.model.grant import Grant
from remediator.model.text import suggestion
from remediator.operator_commands import rights
from remediator.operator_commands.in_force.asking import Asker
from remediator.operator_commands.in_force.places import Places, parts, wording
from remediator.operator_commands.in_force.variables import Vars


def listing(site: Site, actor: Actor) -> list[dict[str, Any]]:
    grant = rights.viewable(site, actor)
    theirs = rights.playbooks_of(site, grant)
    return [_brief(site, theirs[name], grant) for name in sorted(theirs)]


def explain(site: Site, actor: Actor, name: str, node_name: str | None = None) -> dict[str, Any]:
    """With a node, the words have that node's vars. Otherwise they have those of most nodes."""
    grant = rights.viewable(site, actor)
    if not (grant.is_whole_site or name in (theirs := rights.with_rungs(site, grant))):
        raise UserError(f"None of your playbooks is named {name}{suggestion(name, theirs)}")
    playbook = site.playbook(name)
    rights.require_nodes(site, actor, grant, [node_name] if node_name else [], [], "see")
    visible = rights.nodes_of(site, grant)
    only = [site.inventory.node(node_name)] if node_name else []
    nodes, asker = only or _members(site, playbook, visible), Asker(site)
    values, places = Vars(site, playbook, nodes), Places(site, asker, playbook, nodes)
    usual, *others = values.alike() or [[]]
    node = usual[0] if usual else ANY_NODE
    words = wording(site, [playbook], node, for_many=not only)
    trigger, verify, approvals = playbook.trigger, playbook.verify, places.approvals()
    return _brief(site, playbook, grant) | {
        "is_limited": grant.nodes is not None,
        "scope": playbook.scope,
        "advice": playbook.advice,
        "trigger": trigger and words.condition(trigger),
        "per": playbook.per and words.value(playbook.per),
        "grace": playbook.grace and words.value(playbook.grace),
        "parts": [
            {
                "playbook": way[-1].name,
                "part": part,
                "steps": [
                    asdict(x)
                    | {"approval": next(approvals) if part == "steps" and x.approved_at else []}
                    for x in steps
                ],
            }
            for way, part, steps in parts(site, playbook, node, for_many=not only)
        ],
        "verify": verify and words.condition(verify),
        "probes": words.probes(trigger, verify),
        "vars": {name: words.value(f"{{{{ {name} }}}}") for name in playbook.vars},
        "vars_of": [x.name for x in usual],
        "other_vars_on": [x.name for each in others for x in each],
        "vars_in_force": values.listed(),
        "where": places.where(),
        "ladders": [
            {
                "name": x.name,
                "has_trigger": x.trigger is not None,
                "where": Places(site, asker, x, only or _members(site, x, visible)).where(name),
            }
            for x in _ladders(site, grant, playbook)
        ],
    }


def _brief(site: Site, playbook: Playbook, grant: Grant) -> dict[str, Any]:
    nodes = [x for x in site.inventory.in_any(playbook.groups) if grant.has_node(x.name)]
    steps = [x for _, _, steps in parts(site, playbook, ANY_NODE) for x in steps]
    return {
        "name": playbook.name,
        "origin": site.origin(playbook.name),
        "summary": playbook.summary,
        "has_trigger": playbook.trigger is not None,
        "groups": playbook.groups,
        "suits": playbook.suits,
        "risk": max((x.risk for x in steps if x.risk), key=lambda risk: risk.rank, default=None),
        "nodes": site.nodes_by_mode(playbook, nodes),
    }


def _members(site: Site, playbook: Playbook, nodes: list[Node]) -> list[Node]:
    return [node for node in nodes if node.in_any(playbook.groups)]


def _ladders(site: Site, grant: Grant, playbook: Playbook) -> list[Playbook]:
    ladders = site.ladders_with(playbook)
    theirs = rights.with_rungs(site, grant) if ladders else set()
    return [ladder for ladder in ladders if ladder.name in theirs]
