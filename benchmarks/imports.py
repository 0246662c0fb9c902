"""Loading a site whose 5,000 nodes are imported: reading the source, and from its saved list."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import Figures
from benchmarks.commands import timed
from remediator.config.imports.lists import Reading
from remediator.config.load import load_site

NODES = 5000
SOURCES = {
    "csv": "\n".join(["Name,DNSHostName", *(f"N{n},n{n}.corp.example" for n in range(NODES))]),
    "ansible": f"[iis]\nN[1:{NODES}]\n[iis:vars]\nansible_connection=psrp\nansible_password=x\n",
}


def measure() -> Figures:
    figures: Figures = {}
    for kind, text in SOURCES.items():
        with TemporaryDirectory() as name:
            config, inventory = Path(name, "remediator.yaml"), Path(name, "inventory")
            config.touch()
            inventory.mkdir()
            (inventory / "source").write_text(text)
            (inventory / "nodes.yaml").write_text(f"import: [{{{kind}: source}}]")
            label, load = f"Loading {NODES:,} nodes by `{kind}`", partial(load_site, config)
            figures[f"{label}, reading the source"] = timed(
                partial(load, reading=Reading("always")), 3
            )
            figures[f"{label}, from the saved list"] = timed(load, 3)
    return figures
