"""A web shop on the lab's web servers, and a playbook that changes its config.

Each server keeps the shop's files in `$env:LOCALAPPDATA\\Shop`. LB01 keeps a file for each server
in `$env:LOCALAPPDATA\\Farm`, whose last line says whether that server gets customers.
"""

import json
import shutil
from pathlib import Path

from remediator.lab.base import Part, ServerBase
from remediator.lab.parts.iis import Iis
from remediator.lab.world import Lab

PLAYBOOK = "update-shop"
ODD_ONE = "WEB04"
"""The server on which nobody installed the new config's certificate."""

_SITE = Path(__file__).with_name("shop_site")
_CERTIFICATES = {"old": "shop-1", "new": "shop-2"}


class Shop(Part):
    """The application in the pool `shop`. It reads its config when the pool starts."""

    def __init__(self, server: ServerBase) -> None:
        super().__init__(server)
        self.certificates = set(_CERTIFICATES.values())
        self.config: str | None = None
        """The name of the config in force. None while the shop is down."""
        self.folder = _data(server) / "Shop"
        self._member = _data(self.lab["LB01"]) / "Farm" / f"{server.name}.txt"
        self._member.parent.mkdir(exist_ok=True)
        self._member.write_text("serving\n", "utf-8")
        self.folder.mkdir()
        for name, certificate in _CERTIFICATES.items():
            config = json.dumps({"name": name, "certificate": certificate})
            (self.folder / f"{name}.json").write_text(config, "utf-8")
        shutil.copyfile(self.folder / "old.json", self.folder / "shop.json")

    @property
    def states_on_balancer(self) -> list[str]:
        """`serving` or `drained`, for each time that it was set. The last is in force."""
        return self._member.read_text("utf-8").splitlines()

    def shut_down(self) -> None:
        self.config = None

    def tick(self, now: float) -> None:
        iis = self.server.part(Iis)
        if not self.server.is_on or iis.pools["shop"].state != "Started":
            self.config = None
        elif self.config is None:
            self._log(self._start())
            if self.config is None:
                iis.fail(iis.pools["shop"])

    def _start(self) -> str:
        try:
            config = json.loads((self.folder / "shop.json").read_bytes())
            name, certificate = str(config["name"]), str(config["certificate"])
        except (OSError, ValueError, LookupError, TypeError):
            return "The shop cannot start: it cannot read shop.json."
        if certificate not in self.certificates:
            return f"The shop cannot start: the certificate {certificate} is not installed."
        self.config = name
        return f"The shop is running with the {name} config."

    def _log(self, text: str) -> None:
        # A user's script may have removed the folder, and the lab's clock must go on.
        self.folder.mkdir(exist_ok=True)
        with (self.folder / "shop.log").open("a", encoding="utf-8") as log:
            print(text, file=log)


def install(lab: Lab, site: Path) -> dict[str, Shop]:
    """Puts the shop on each web server, and the playbook and its scripts in the folder `site`.

    A file that the site has already is kept, because the user may have edited it.
    """
    for file in _SITE.glob("*/*"):
        copy = site / file.relative_to(_SITE)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    with lab.lock:
        shops = {name: Shop(server) for name, server in lab.servers.items() if server.profile.web}
        shops[ODD_ONE].certificates.remove(_CERTIFICATES["new"])
    return shops


def _data(server: ServerBase) -> Path:
    assert server.endpoint
    return server.endpoint.data
