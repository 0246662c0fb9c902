"""Runs a shipped playbook on the lab, without the engine."""

from dataclasses import asdict, replace

from remediator.config.rules import rule_for
from remediator.detect.detector import Detector
from remediator.detect.verify import Verifier
from remediator.ladder.spec import Cause, with_incident
from remediator.model.plans import Call, Status
from remediator.model.templates import render


class Story:
    """A shipped playbook on the lab: its trigger on what the node says, its steps, its verify."""

    def __init__(self, on, name, **given):
        self.on, self.site = on, on.fleet.site
        self.playbook = self.site.playbook(name)
        node = self.site.inventory.node("EXCH01")
        self.context = self.site.context([self.playbook], node, given)
        self.rule = rule_for(self.site, self.playbook, node)
        self.bookmarks = on.fleet.events("EXCH01", self.rule.filters, {}).bookmarks

    def readings(self, probes):
        """Each is read once, and stands for the next quarter of an hour."""
        samples = [self.on.fleet.sample("EXCH01", probe, target="EXCH01") for probe in probes]
        return [replace(x, time=x.time + later) for later in range(0, 900, 30) for x in samples]

    def triggers(self):
        events = self.on.fleet.events("EXCH01", self.rule.filters, self.bookmarks).events
        detector = Detector([self.rule])
        facts = [*events, *self.readings(self.rule.probes)]
        matches = [match for fact in facts for match in detector.feed(fact)]
        if matches:
            evidence = list(map(asdict, matches[0].events))
            cause = Cause(id="i-1", opened_at=0, events=evidence)
            self.context = with_incident(self.context, matches[0].key, cause)
        return bool(matches)

    def run(self):
        """Why it cannot, or None."""
        for step in self.playbook.steps:
            call = Call(action=step.action, parameters=render(step.with_, self.context))
            plan = self.on.fleet.plan("EXCH01", call)
            if plan.status == "cannot":
                return plan.reason
            if plan.status == "change":
                assert self.on.apply(plan).status == Status.APPLIED
        return None

    def verified(self):
        catalogue = self.site.catalogue
        verifier = Verifier(self.playbook, self.context, catalogue, target="EXCH01", since=0)
        for sample in self.readings(verifier.probes):
            verifier.feed(sample)
        return verifier.holds(sample.time)
