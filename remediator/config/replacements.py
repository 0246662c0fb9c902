"""What becomes of the shipped playbooks when a site has its own action, probe or rung of a name.

A site's own `http.status` may be older than the shipped one, and take other parameters. The shipped
playbooks that cannot work with it are left out, so that an upgrade leaves the site valid. One that
the site uses is kept, and its errors are reported.
"""

from remediator.config.document import Document
from remediator.config.playbook import Playbook
from remediator.config.playbook_checks import check_playbook, valid_ladders
from remediator.config.site import Site
from remediator.config.template_uses import conditions
from remediator.config.var_checks import ANY_NODE, TemplateChecker
from remediator.detect.conditions.keys import ProbeKeys


def affected(site: Site) -> dict[str, list[str]]:
    """The shipped playbooks that use something of the site's own, with what they use."""
    replaced = {path.parent.name for path in site.root.glob("actions/*/*.yaml")}
    found: dict[str, list[str]] = {}
    shipped = (site.playbooks[name] for name in sorted(site.shipped - site.own))
    # Rungs first, because a ladder uses all that they do.
    for playbook in sorted(shipped, key=lambda each: bool(each.ladder)):
        names = replaced and _actions_and_probes(playbook) & replaced
        for rung in playbook.ladder:
            names = names | ({rung} if rung in site.own else {*found.get(rung, ())})
        if names:
            found[playbook.name] = sorted(names)
    return found


def unusable(
    site: Site, documents: dict[str, Document], theirs: dict[str, list[str]]
) -> dict[str, str]:
    """Why each playbook is left out, of those that `affected` found."""
    used = [
        playbook
        for name, playbook in site.playbooks.items()
        if name in site.own
        or (name in theirs and playbook.groups and site.inventory.in_any(playbook.groups))
    ]
    wanted = {name for playbook in used for name in (playbook.name, *playbook.ladder)}
    left_out: dict[str, str] = {}
    for name in (name for name in theirs if name not in wanted):
        playbook = site.playbooks[name]
        if left_out.keys() & playbook.ladder or not _fits(site, playbook, documents[name]):
            left_out[name] = f"it cannot work with the site's own {', '.join(theirs[name])}"
    return left_out


def _actions_and_probes(playbook: Playbook) -> set[str]:
    probes = (x.probe_name for _, x in conditions(playbook) if isinstance(x, ProbeKeys))
    return {*probes, *(keys.action for _, keys in playbook.every_action())}


def _fits(site: Site, playbook: Playbook, document: Document) -> bool:
    trial = document.reporting_to([])
    check_playbook(trial, playbook, site.catalogue, ())
    if trial.problems or not valid_ladders(site.playbooks, {playbook.name: trial}, [playbook.name]):
        return False
    return not any(
        any(TemplateChecker(way[-1], site.catalogue).faults(site.context(way, ANY_NODE)))
        for way in site.playbook_paths(playbook)
    )
