"""A lab behind a fleet: actions and probes run through the real client and the shipped scripts."""

from contextlib import contextmanager

import yaml

from remediator.config.load import load_site
from remediator.lab.world import Lab
from remediator.model.facts import Probe
from remediator.model.plans import Call, Status
from remediator.remote.fleet import Fleet
from tests.remote.support import operation

SA, STORE, MTA = "MSExchangeSA", "MSExchangeIS", "MSExchangeMTA"


class Served:
    def __init__(self, lab, fleet):
        self.lab = lab
        self.fleet = fleet
        self.node = next(iter(lab.inventory()["nodes"]))

    def renewed(self):
        self.lab.reset()
        self.server = self.lab.first
        self.services = self.server.services
        return self

    def plan(self, action, **parameters):
        return self.fleet.plan(self.node, Call(action=action, parameters=parameters))

    def apply(self, plan):
        assert plan.status == "change", plan.reason
        return self.fleet.apply(operation(plan), timeout=90)

    def do(self, action, **parameters):
        result = self.apply(self.plan(action, **parameters))
        assert result.status == Status.APPLIED, result.summary
        return result

    def fail(self, action, **parameters):
        result = self.apply(self.plan(action, **parameters))
        assert result.status == Status.FAILED, result.summary
        return result.summary

    def refusal(self, action, **parameters):
        plan = self.plan(action, **parameters)
        assert plan.status == "cannot", plan
        assert not self.lab.journal
        return plan.reason

    def sample(self, probe, on=None, **parameters):
        return self.fleet.sample(on or self.node, Probe(probe, parameters), target=self.node)

    def journal(self):
        return [(change.by, change.verb, change.name) for change in self.lab.journal]


@contextmanager
def serve(profile, folder, node_keys=None, **options):
    with Lab(profile, **options) as lab:
        inventory = lab.inventory()
        next(iter(inventory["nodes"].values())).update(node_keys or {})
        (folder / "inventory.yaml").write_text(yaml.safe_dump(inventory))
        (folder / "remediator.yaml").write_text("inventory: inventory.yaml\n")
        with Fleet(load_site(folder / "remediator.yaml")) as fleet:
            yield Served(lab, fleet).renewed()
