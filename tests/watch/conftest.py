import time
from contextlib import ExitStack, closing

import pytest
import yaml
from sqlalchemy import select

from remediator.config.load import load_site
from remediator.config.rules import rules_for
from remediator.config.settings import Settings
from remediator.lab.world import Lab
from remediator.model.facts import Event, Heard, Sample
from remediator.remote.fleet import Fleet
from remediator.store import audit, tables
from remediator.store.connect import connect
from remediator.watch import watcher
from remediator.watch.watcher import Watcher

# Finnish and German write times and decimals their own way.
CULTURES = {"2003-cluster": "fi-FI", "windows": "de-DE", "2000": "fi-FI"}
STEPS = [{"action": "powershell", "with": {"script": "1"}}]


def write_site(folder, inventory, *playbooks):
    (folder / "playbooks").mkdir(parents=True)
    nodes = inventory["nodes"]
    for node in nodes.values():
        node["groups"] = []
        if gateway := nodes.get(node.get("via")):
            node.setdefault("second_hop", {key: gateway[key] for key in ("username", "password")})
    (folder / "inventory.yaml").write_text(yaml.safe_dump(inventory))
    for number, playbook in enumerate(playbooks):
        whole = {"name": f"test-{number}", "steps": STEPS} | playbook
        (folder / "playbooks" / f"{number}.yaml").write_text(yaml.safe_dump(whole))
    (folder / "remediator.yaml").write_text("inventory: inventory.yaml\nplaybooks: playbooks/")
    return load_site(folder / "remediator.yaml")


@pytest.fixture(scope="module")
def open_lab(pwsh, tmp_path_factory):
    """Gives a profile's lab, as good as new, and a fleet whose shells stay warm between tests."""
    opened = {}
    with ExitStack() as stack:
        # Nodes give local times.
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("TZ", "America/St_Johns")

        def open_lab(profile):
            if profile not in opened:
                lab = stack.enter_context(Lab(profile, culture=CULTURES[profile]))
                site = write_site(tmp_path_factory.mktemp("site"), lab.inventory())
                opened[profile] = lab, stack.enter_context(closing(Fleet(site)))
            opened[profile][0].reset()
            return opened[profile]

        yield open_lab


class Watching:
    """Watchers on one database, and all that they delivered."""

    def __init__(self, folder):
        self.folder = folder
        self.db = connect(Settings(state=folder / "state"))
        self.facts = []
        self.watchers = {}

    def site(self, inventory, *playbooks):
        return write_site(self.folder / f"site-{time.monotonic_ns()}", inventory, *playbooks)

    def start(self, fleet, site, *nodes, ready=True):
        for node in nodes:
            rules = [rule for rule in rules_for(site) if node in rule.nodes]
            self.watchers[node] = Watcher(node, rules, fleet, self.db, self.facts.extend)
            self.watchers[node].start()
        if ready:
            self.settle(*nodes)

    def stop(self):
        for each in self.watchers.values():
            each.stop()
        self.watchers.clear()

    def settle(self, *nodes):
        """Waits until all that these nodes have logged so far is delivered."""
        now = time.time()
        self.until(lambda: set(nodes) <= {f.node for f in self.of(Heard) if f.time >= now})

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, (self.facts[-5:], self.notices)
            time.sleep(0.02)

    def of(self, kind):
        return [fact for fact in list(self.facts) if isinstance(fact, kind)]

    @property
    def events(self):
        return self.of(Event)

    @property
    def samples(self):
        return self.of(Sample)

    @property
    def notices(self):
        with self.db.read() as tx:
            rows = tx.scalars(select(tables.notices.c.notice).order_by(tables.notices.c.seq))
            return [notice["title"] for notice in rows]

    def audited(self, kind):
        with self.db.read() as tx:
            return list(audit.search(tx, kind=kind))


@pytest.fixture
def watching(tmp_path, monkeypatch):
    monkeypatch.setattr(watcher, "WAIT", 0.3)
    monkeypatch.setattr(watcher, "WAITS_PER_CALL", 1)
    monkeypatch.setattr(watcher, "BACKOFF", (0.1,))
    watching = Watching(tmp_path)
    yield watching
    watching.stop()
    watching.db.close()
