"""One daemon watching 5,000 light nodes: idle, busy, and with a tenth of them hanging."""

from benchmarks import Figures
from benchmarks.fleet import watched

NODES, HANGING = 5000, 500
SECONDS = 120
"""Two rounds of every watch and probe, so that the calls that hang time out and are tried again."""


def measure() -> Figures:
    with watched(NODES) as fleet:
        healthy = range(HANGING, NODES)
        figures = fleet.start() | fleet.idle() | fleet.busy(fleet.label, SECONDS, healthy)
        for number in range(HANGING):
            fleet.nodes.order("hang", number)
        return figures | fleet.busy(f"{fleet.label}, {HANGING} hanging", 2 * SECONDS, healthy)
