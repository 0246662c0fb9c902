"""Checks that a playbook's conditions on alerts stand where they can work."""

from collections.abc import Mapping

from remediator.config.document import Document
from remediator.config.playbook import Playbook
from remediator.config.request_checks import check_requests
from remediator.config.site import Site
from remediator.config.template_uses import conditions, uses
from remediator.config.var_checks import TemplateFault
from remediator.detect.alerts import alert_conditions
from remediator.model.templates import TemplateError


def check_alerts(document: Document, playbook: Playbook) -> None:
    takes_alerts = bool(alert_conditions(playbook.trigger))
    for place, leaf in conditions(playbook):
        kind, cause = leaf.kind(), ""
        if kind == "alert" and place[0] != "trigger":
            cause = "`alert` is only for `trigger`; in `verify`, write `alert_resolved: true`"
        elif kind == "alert_resolved" and place[0] != "verify":
            cause = "`alert_resolved` is only for `verify`"
        elif kind == "alert_resolved" and not takes_alerts:
            cause = "`alert_resolved` needs an `alert` condition in the playbook's `trigger`"
        if cause:
            document.report([*place, kind], cause)
    if not takes_alerts:
        return
    _check_var(document, playbook)
    try:
        _check_reads(document, playbook)
    except TemplateError:
        return  # The check of names reports a template that cannot be parsed.


def check_rungs_of_alerts(site: Site, documents: Mapping[str, Document]) -> None:
    """A rung can read the alert of its ladder, so it is held to the same rules."""
    tops = (x for x in site.playbooks.values() if alert_conditions(x.trigger))
    rungs = {way[-1].name: way[-1] for top in tops for way in site.playbook_paths(top)[1:]}
    for name, rung in rungs.items():
        _check_var(documents[name], rung)
        check_requests(documents[name], rung, site.catalogue, inherits_alert=True)


def is_ladders_alert(top: Playbook, fault: TemplateFault) -> bool:
    """Whether a rung's unknown variable is the alert, which `top` will give it."""
    in_run = "incident" in fault.use.sees
    return fault.missing == "alert" and in_run and bool(alert_conditions(top.trigger))


def _check_var(document: Document, playbook: Playbook) -> None:
    if "alert" in playbook.vars:
        cause = "`alert` is the name of the trigger's alert; give the var another name"
        document.report(["vars", "alert"], cause)


def _check_reads(document: Document, playbook: Playbook) -> None:
    assert playbook.trigger
    counts_events = any(leaf.kind() == "event" for leaf in playbook.trigger.leaves())
    for use in uses(playbook):
        names, is_per = use.names, use.place == ("per",)
        if is_per and counts_events and len({"alert", "event"} & names.read) == 1 and names.needed:
            document.report(
                use.place,
                "`per` is worked out for both alerts and events; write, for example,"
                " `{{ alert.labels.service if alert is defined else event.params[0] }}`",
            )
        elif is_per and not counts_events and "event" in names.needed:
            cause = "an alert has no `event`; write, for example, `{{ alert.labels.service }}`"
            document.report(use.place, cause)
        elif use.place[0] == "trigger" and use.place[-1] == "node" and "node" in names.read:
            document.report(use.place, "`node` is not known until this template has named it")
