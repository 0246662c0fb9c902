"""A store whose `command` reads the files of a folder, and a site that has it."""

import sys

from remediator.config.load import load_site
from tests.harness import TestSite

TOOL = """
import os, sys, time
with open("asked", "a", encoding="utf-8") as log:
    print(sys.argv[-1], file=log)
while os.path.exists("hang"):
    time.sleep(0.02)
with open("kept/" + sys.argv[-1], "rb") as file:
    sys.stdout.buffer.write(file.read())
"""


def python(script, **keys):
    return {"command": [sys.executable, "-IS", "-c", script], "timeout": "1m"} | keys


class Shop(TestSite):
    """Its store is named `corp`."""

    def __init__(self, folder, nodes, *playbooks, store=None, **settings):
        secrets = {"corp": store or python(TOOL)}
        super().__init__(folder, {"nodes": nodes}, *playbooks, secrets=secrets, **settings)

    def keep(self, **secrets):
        for path, text in secrets.items():
            self.write("new", f"{text}\n")
            (self.folder / "kept").mkdir(exist_ok=True)
            (self.folder / "new").replace(self.folder / "kept" / path)

    def lose(self, path):
        (self.folder / "kept" / path).unlink()

    @property
    def asked(self):
        log = self.folder / "asked"
        return log.read_text("utf-8").splitlines() if log.exists() else []

    def load(self):
        return load_site(self.config)

    def check(self):
        """What `check` prints, on one line."""
        ran = self.run("check")
        return ran.code, " ".join((ran.out + ran.err).split())


def stores_of(folder, store):
    return Shop(folder, {}, store=store).load().stores
