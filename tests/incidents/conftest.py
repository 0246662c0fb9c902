"""The Exchange faults from end to end: the daemon, the real client and the shipped scripts."""

from contextlib import contextmanager

import pytest

from remediator.config.load import load_site
from remediator.lab.world import Lab
from tests.harness import TestSite, WarmFleet

QUICK = {
    "backlog_for": "1s",
    "drained_for": "1s",
    "verify_timeout": "3s",
    "grace": "1s",
    "free_for": "1s",
}


class ExchangeSite(TestSite):
    def __init__(self, folder, lab, fleet):
        self.lab, self._fleet = lab, fleet
        super().__init__(folder, lab.inventory(), policy={"mode": "act"})
        self.vars()

    def vars(self, **given):
        self.write("inventory/groups.yaml", {"groups": {"exchange": {"vars": QUICK | given}}})

    def unattended(self):
        self.set(policy={"mode": "act", "unattended": "high"})

    @contextmanager
    def watching(self):
        with self.daemon(self._fleet):
            self.watched(*(name for name in self.lab.servers if name.startswith("EXCH")))
            yield self.lab
        assert self.run("audit", "verify").code == 0

    def applied(self):
        """The actions that the audit log says were sent."""
        return [x["detail"]["plan"]["call"]["action"] for x in self.records("operation.sent")]

    def changed(self):
        """What the servers themselves saw."""
        return [(change.verb, change.name) for change in self.lab.journal]


def _serve(profile, tmp_path_factory):
    with Lab(profile) as lab:
        first = TestSite(tmp_path_factory.mktemp("site"), lab.inventory())
        with WarmFleet(load_site(first.config)) as fleet:
            yield lab, fleet


@pytest.fixture(scope="module")
def served_cluster(pwsh, tmp_path_factory):
    yield from _serve("2003-cluster", tmp_path_factory)


@pytest.fixture(scope="module")
def served_lone(pwsh, tmp_path_factory):
    yield from _serve("2003", tmp_path_factory)


@pytest.fixture
def cluster(served_cluster, tmp_path):
    served_cluster[0].reset()
    return ExchangeSite(tmp_path, *served_cluster)


@pytest.fixture
def lone(served_lone, tmp_path):
    served_lone[0].reset()
    return ExchangeSite(tmp_path, *served_lone)
