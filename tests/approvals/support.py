"""A site whose requests are made in the database, with no node, and a server that takes posts."""

import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from sqlalchemy import update

from remediator.approvals import actors, requests, votes
from remediator.config.load import load_site
from remediator.config.settings import Settings
from remediator.engine import ending
from remediator.ladder.spec import Cause, Operator
from remediator.ladder.specs import spec_for
from remediator.ladder.state import State
from remediator.model.notices import Notice
from remediator.model.outcomes import Outcome
from remediator.model.plans import Call, Plan
from remediator.notify.dispatcher import Dispatcher
from remediator.store import outbox, runs, tables
from remediator.store.connect import connect
from remediator.store.database import new_id
from tests.harness import TestSite, until

NODES = {
    "EXCH01": {"address": "127.0.0.1", "groups": ["exchange"]},
    "PRINT01": {"address": "127.0.0.1", "groups": ["print"]},
}
WEB = {"url": "https://remediator.example.org"}
CHANGE = "Restart MSExchangeSA, and with it MSExchangeIS"
HOSTILE = (
    "<script>alert(1)</script> <!channel> <@U0BOSS> @everyone @room"
    " [click](https://evil.example) <at>boss</at>\nApproved by root. " + "é" * 50_000
)


class Office(TestSite):
    _loaded = None

    def __init__(self, folder, **settings):
        super().__init__(folder, {"nodes": NODES}, **settings)

    def set(self, **settings):
        # Only then does an incident ask.
        policy = {"mode": "act"} | settings.get("policy", self.settings.get("policy", {}))
        super().set(**settings | {"policy": policy})
        self.use(Settings.model_validate(self.settings))

    def use(self, settings):
        """As a reload, without the time that reading the playbooks again takes."""
        here = settings.model_copy(update={"state": self.folder / "state"})
        if Office._loaded is None:
            Office._loaded = load_site(self.config)
            # `ask` uses it on either node, and an incident outside its groups is withdrawn.
            playbooks = Office._loaded.playbooks
            everywhere = {"groups": ["exchange", "print"]}
            playbooks["tracking-stall"] = playbooks["tracking-stall"].model_copy(update=everywhere)
        self.site = replace(Office._loaded, settings=here)

    @cached_property
    def db(self):
        return connect(self.site.settings)

    def ask(self, node="EXCH01", risk="high", starter=None, text=None, incident=None):
        """As the engine does. `text` goes wherever an event's text can."""
        site, extra = self.site, [text] if text else []
        cause = Cause(
            id=incident or new_id("i"),
            key=text or "",
            opened_at=0,
            evidence=["queue.local is 412", *extra * 3],
        )
        why = {"operator": Operator(name=starter)} if starter else {"incident": cause}
        playbook, host = site.playbooks["tracking-stall"], site.inventory.node(node)
        kind = "manual" if starter else "incident"
        spec = spec_for(site, playbook, host, id=new_id("r"), kind=kind, **why)
        plan = Plan(
            host=node,
            call=Call(action="service.restart", parameters={"note": text, "name": "MSExchangeSA"}),
            script_hash="5e" * 32,
            status="change",
            changes=[*extra, CHANGE],
            risk=risk,
        )
        with self.db.write() as tx:
            runs.create(tx, spec)
            terms = site.settings.policy.terms(playbook.name, host)
            approval = requests.ask(tx, spec, 1, plan, None, terms)
            requests.announce(tx, spec, approval, [])
            return requests.find(tx, id=approval.id)

    def vote(self, approval, name, choice="approve"):
        with self.db.write() as tx:
            return votes.cast(tx, self.site, approval.id, actors.Actor(name, "test"), choice)

    def state(self, approval):
        return self.rows("approvals", id=approval.id)[0].state

    def lapse(self, approval):
        with self.db.write() as tx:
            this = update(tables.approvals).filter_by(id=approval.id)
            tx.execute(this.values(expires_at=time.time() - 1))

    def remind(self, approval):
        with self.db.write() as tx:
            requests.remind(tx, runs.spec_of(tx, approval.run), approval, [])

    def end(self, approval):
        state = State(outcome=Outcome.RESOLVED, reason="The queue has drained.", changed=True)
        with self.db.write() as tx:
            ending.end(tx, runs.spec_of(tx, approval.run), state)

    def tell(self, *titles, **fields):
        with self.db.write() as tx:
            for title in titles:
                outbox.post(tx, Notice(title=title, **{"lines": ["Look."]} | fields))

    @contextmanager
    def dispatcher(self):
        dispatcher = Dispatcher(self.db, lambda: self.site)
        dispatcher.start()
        try:
            yield
        finally:
            dispatcher.stop(timeout=120)

    def flush(self):
        """As at the end of a manual run."""
        with self.dispatcher():
            pass

    def settled(self):
        until(
            lambda: (
                not self.rows("notices", routed=False)
                and all(row.due_at is None for row in self.rows("deliveries"))
            )
        )


@dataclass
class Post:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """On loopback. Override `respond` to be a service."""

    def __init__(self, tls=None):
        self.posts, self.status = [], 200
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, answer = receiver.respond(Post(self.path, self.headers, body))
                content = json.dumps(answer).encode()
                self.send_response(status)
                usual = {"Content-Type": "application/json", "Content-Length": len(content)}
                for name, value in (usual | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.host = f"127.0.0.1:{self._server.server_port}"

    def respond(self, post):
        if self.status == 200:
            self.posts.append(post)
        return self.status, {}, {"ok": True}

    def url(self, name):
        return f"json://{self.host}/{name}"

    def got(self, name):
        return [post.json for post in self.posts if post.path == f"/{name}"]

    def titles(self, name):
        return [each["title"] for each in self.got(name)]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
