"""A site whose inventory has imports."""

import json
from pathlib import Path

from remediator.config.check import check_site
from remediator.config.imports import passwords
from remediator.config.load import load_site
from tests.harness import TestSite

SAMPLES = Path(__file__).with_name("samples")


def listed(hosts, group="windows"):
    """What `ansible-inventory --list` prints for these hosts and their vars, less `ansible_`."""
    hostvars = {
        name: {f"ansible_{key}": x for key, x in ({"connection": "psrp"} | own).items()}
        for name, own in hosts.items()
    }
    groups = {"all": {"children": ["ungrouped", group]}, group: {"hosts": list(hosts)}}
    return json.dumps({"_meta": {"hostvars": hostvars}} | groups)


def forget_passwords():
    """As when a new process starts."""
    passwords._memories.clear()


class ImportingSite(TestSite):
    def imports(self, *entries, **sections):
        self.write("inventory/nodes.yaml", {"import": list(entries)} | sections)

    def saved_list(self, hosts, **sections):
        self.write("inventory/list.json", listed(hosts))
        self.imports({"ansible": "list.json"}, **sections)

    def csv(self, *names):
        self.write("inventory/servers.csv", "\n".join(["Name", *names]))

    def dynamic(self, hosts):
        """An inventory script, whose answer changes although none of the site's files does.

        It counts its runs, fails while `down` exists, and waits while `slow` exists.
        """
        self.write("draft.json", listed(hosts))
        (self.folder / "draft.json").replace(self.folder / "answer.json")
        script = self.folder / "inventory" / "directory.sh"
        if not script.exists():
            script.write_text(
                f"#!/bin/sh\ncd '{self.folder}'\necho >> runs\n"
                "while [ -e slow ]; do touch waiting; sleep 0.1; done\n"
                "[ ! -e down ] && cat answer.json\n"
            )
            script.chmod(0o755)

    @property
    def runs(self):
        return len((self.folder / "runs").read_text())

    def nodes(self):
        return load_site(self.config).inventory.nodes

    def errors(self):
        return [each.cause for each in check_site(self.config).errors]

    def warnings(self):
        found = check_site(self.config)
        assert not found.errors
        return [str(each) for each in found.warnings]

    def stored(self):
        """Every byte in the state folder."""
        return b"".join(x.read_bytes() for x in (self.folder / "state").iterdir() if x.is_file())
