"""A site with two teams. The names of the second team's things begin with `web` or `WEB`."""

import os
from unittest import mock

from remediator.approvals.actors import Actor
from remediator.config.load import load_site
from remediator.operator_commands import access
from remediator.operator_commands.run import RunOptions, spec_to_run
from remediator.operator_commands.where import Where
from remediator.store import runs
from tests.web.console import PLAYBOOK, Console

EVERYTHING = ["view", "run", "approve", "pause"]
OWNER = Actor("root", "terminal", known=False, is_exempt=True)
RESTART = {"action": "service.restart", "with": {"name": "Spooler"}}
GROUPS = {
    "SQL1": {"groups": ["queues", "sql"]},
    "SQL2": {"groups": ["queues", "sql"]},
    "SQL3": {"groups": ["queues", "sql"], "cluster": "PAIR"},
    "SQL4": {"groups": ["sql"], "via": "JUMP", "username": "u", "password": "p"},
    "JUMP": {},
    "WEB1": {"groups": ["queues", "shop"]},
    "WEB2": {"groups": ["queues", "shop"]},
    "WEB3": {"groups": ["queues", "shop"], "cluster": "PAIR"},
}
PLAYBOOKS = [
    {"name": "bounce", "steps": [RESTART]},
    {"name": "webfix", "groups": ["shop"], "trigger": PLAYBOOK["trigger"], "steps": [RESTART]},
    {"name": "climb", "ladder": ["bounce"], "verify": PLAYBOOK["verify"]},
    {
        "name": "hop",
        "vars": {"other": "SQL2", "spare": "x"},
        "inputs": ["other"],
        "steps": [RESTART | {"node": "{{ other }}"}],
    },
]
PEOPLE = {
    "chief": {"may": EVERYTHING},
    "dba": {"may": EVERYTHING, "groups": ["sql"]},
    "dev": {"may": EVERYTHING, "groups": ["shop"]},
    "desk": {"may": ["view", "run", "approve", "pause"], "playbooks": ["climb"]},
    "auditor": {"may": ["view"]},
    "nobody": {"may": []},
    "veteran": {},
}


class Shop(Console):
    def __init__(self, folder, **options):
        super().__init__(folder, **options)
        # Nothing listens on this port, so `doctor` is answered at once.
        nodes = {name: {"address": "127.0.0.1", "port": 1, **x} for name, x in GROUPS.items()}
        self.write("inventory/nodes.yaml", {"nodes": nodes, "clusters": {"PAIR": {"group": "G"}}})
        for playbook in PLAYBOOKS:
            self.add(playbook)
        self.people(**PEOPLE)

    def people(self, **people):
        self.set(approvers={name: {"os_user": f"os-{name}", **x} for name, x in people.items()})
        self.reload()

    def reload(self):
        self.site = load_site(self.config)
        if controller := getattr(self, "controller", None):
            controller.site = self.site

    def typed_by(self, name, *arguments):
        with mock.patch.dict(os.environ, SUDO_USER=f"os-{name}"):
            return self.run(*arguments)

    def token(self, **powers):
        wanted = access.Token(f"tool-{next(self._keys)}", **powers)
        secret = access.issue_token(self.db, self.site, OWNER, wanted)
        return self.client(Authorization=f"Bearer {secret}")

    def begin(self, playbook, *nodes, **given):
        """Store a manual run or a rollout of the chief's, which no daemon takes."""
        site, chief = self.site, Actor("chief", "terminal")
        what = (site.playbook(playbook), RunOptions(wait=True), Where(nodes), given, "")
        spec = spec_to_run(site, chief, *what, self.db.now())
        with self.db.write() as tx:
            runs.create(tx, spec)
        return spec
