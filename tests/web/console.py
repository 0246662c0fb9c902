"""A site whose console is served on loopback, with incidents put straight into its state."""

import time
from contextlib import contextmanager
from html.parser import HTMLParser

import requests as http

from remediator.approvals import links, requests
from remediator.approvals.actors import at_terminal
from remediator.config.load import load_site
from remediator.config.policy import Terms
from remediator.engine.controller import Controller
from remediator.engine.opening import open_incident
from remediator.model.facts import Event, Match, Sample
from remediator.model.plans import Call, Plan, Risk
from remediator.operator_commands.access import sign_in_link
from remediator.remote.fleet import Fleet
from remediator.store import facts, runs
from remediator.store.unreadable_probes import UnreadableProbe
from remediator.web.server import serving
from tests.harness import PATIENCE, TestSite, free_port

HOSTILE = '<script>alert(1)</script><img src=x onerror="alert(2)"> <!channel> @everyone [a](//b)'
NODES = {name: {"address": "127.0.0.1", "groups": ["queues"]} for name in ("MAIL1", "MAIL2")}
APPROVERS = {"postmaster": {}, "deputy": {}, "trainee": {"max_risk": "low"}}
PLAYBOOK = {
    "name": "backlog",
    "summary": "Mail is queueing.",
    "groups": ["queues"],
    "trigger": {"probe": "queue.local", "above": 100},
    "steps": [{"action": "service.restart", "with": {"name": "Spooler"}}],
    "verify": {"probe": "queue.local", "below": 100},
}
BLIND = UnreadableProbe("MAIL1", "queue.local", "MAIL1", ["backlog"], HOSTILE, 1e9, 1e9)


class Client(http.Session):
    def __init__(self, base, **headers):
        super().__init__()
        self.base, self.trust_env = base, False
        self.headers.update(headers)

    def request(self, method, url, **options):
        whole = self.base + url if url.startswith("/") else url
        return super().request(method, whole, timeout=PATIENCE, **options)

    def submit(self, path, **fields):
        """Send a form with the token that this person's pages hold."""
        csrf = Html(self.get("/pauses").text).find("input", name="csrf")[0]["value"]
        return self.post(path, data={"csrf": csrf, **fields})


class Html(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def find(self, tag, /, **wanted):
        wanted = {name.rstrip("_"): value for name, value in wanted.items()}.items()
        return [found for name, found in self.tags if name == tag and wanted <= found.items()]


class Console(TestSite):
    def __init__(self, folder, nodes=NODES, database=None, **web):
        listen = f"127.0.0.1:{free_port()}"
        self.base = f"{'https' if 'tls' in web else 'http'}://{listen}"
        settings = {"web": {"listen": listen, **web}, "approvers": APPROVERS}
        settings |= {"database": database} if database else {}
        super().__init__(folder, {"nodes": nodes}, PLAYBOOK, policy={"mode": "act"}, **settings)
        self.site = load_site(self.config)
        self._keys = iter(range(10**6))

    @contextmanager
    def served(self):
        self.controller = Controller("test", self.site, self.db, Fleet(self.site))
        with serving(self.controller):
            yield self

    def client(self, **headers):
        return Client(self.base, **headers)

    def signed_in(self, name):
        link = sign_in_link(self.db, self.site, at_terminal(self.site.settings), name)
        client = self.client()
        assert client.post(link, allow_redirects=False).status_code == 303
        return client

    def with_token(self, *arguments):
        made = self.run("token", f"tool-{next(self._keys)}", *arguments)
        return self.client(Authorization=f"Bearer {made.out.strip()}")

    def ask(self, text="The queue is stuck.", node="MAIL1", readings=(0, 90, 400), **terms):
        """Open an incident, and return the approval that its run waits for."""
        now, key = time.time(), str(next(self._keys))
        event = Event(node, "Application", "Mail", 1031, now - 20, message=text, record=int(key))
        times = range(int(now) - len(readings), int(now))
        samples = [Sample(node, node, "queue.local", *x) for x in zip(times, readings, strict=True)]
        plan = Plan(
            host=node,
            call=Call(action="service.restart", parameters={"name": text}),
            script_hash="0" * 64,
            status="change",
            changes=[f"Restart Spooler. {text[:200]}"],
            notes=[text],
            risk=Risk.HIGH,
        )
        match = Match("backlog", node, key + text[:200], node, now, (event,), tuple(samples))
        with self.db.write() as tx:
            facts.add_events(tx, [event], held_by=node, unit=node, late_before=0)
            facts.add_samples(tx, samples)
            _, run = open_incident(tx, self.site, match)
            return requests.ask(tx, runs.spec_of(tx, run), 1, plan, None, Terms(**terms))

    def link(self, approval, approver):
        with self.db.read() as tx:
            stored = requests.find(tx, id=approval.id)
        return links.url_for(self.db, self.site.settings, stored, approver)

    def state(self, approval):
        return self.rows("approvals", id=approval.id)[0].state

    def change(self, table, where, **values):
        with self.db.write() as tx:
            tx.execute(table.update().filter_by(**where).values(values))
