"""From a trigger being met to a step's change on the node, for us and the peer, on one endpoint."""

import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks import Figures, peer
from benchmarks.rig import inventory_of, rig, until
from remediator.lab.powershell import find_pwsh
from remediator.lab.winrm.endpoint import Endpoint

WARM, FIRST, PEER = 25, 7, 7

# Both times are read on the node: when the probe sees the fault, and when the step writes.
_PROBE = """param($Folder)
if (-not [IO.File]::Exists("$Folder/broken")) { return 0 }
[IO.File]::Delete("$Folder/broken")
[IO.File]::WriteAllText("$Folder/seen", [DateTimeOffset]::UtcNow.ToUnixTimeMilliseconds())
1"""
_STEP = """param($Folder)
$seen = [long][IO.File]::ReadAllText("$Folder/seen")
$now = [DateTimeOffset]::UtcNow.ToUnixTimeMilliseconds()
[IO.File]::WriteAllText("$Folder/changed", $now - $seen)"""
_IS_UNCHANGED = 'param($Folder) [int](-not [IO.File]::ReadAllText("$Folder/changed"))'


def playbook(folder: Path, *, verified: bool = False) -> dict[str, object]:
    parameters = {"parameters": {"Folder": str(folder)}}
    probes = {"broken": {"script": _PROBE, "every": "500ms"} | parameters}
    verify: dict[str, object] = {}
    if verified:
        probes["unchanged"] = {"script": _IS_UNCHANGED} | parameters
        verify = {"verify": {"probe": "unchanged", "below": 1}}
    return verify | {
        "name": "react",
        "probes": probes,
        "trigger": {"probe": "broken", "above": 0},
        "steps": [{"action": "powershell", "with": {"script": _STEP} | parameters, "risk": "low"}],
        "cooldown": "0s",
    }


def trial(folder: Path) -> float:
    changed = folder / "changed"
    changed.write_text("")
    (folder / "broken").touch()
    return float(until(changed.read_text))


def ours(endpoint: Endpoint, folder: Path, trials: int, *, verified: bool = False) -> list[float]:
    """The first trial is a new daemon's first fix, for which it takes the watch's shell."""
    took = []
    with rig(inventory_of(endpoint), playbook(folder, verified=verified)) as site, site.daemon():
        until(site.heard)
        time.sleep(1)
        for _ in range(trials):
            took.append(trial(folder))
            until(site.is_quiet)
            # After the first fix the watch moves to a new PowerShell, which needs these two cores.
            time.sleep(3 if len(took) == 1 else 0.5)
    endpoint.reboot()
    return took


def theirs(endpoint: Endpoint, folder: Path) -> list[float]:
    took = []
    with peer.rulebook(
        "react.yml", peer.host_line("node", endpoint), FOLDER=str(folder)
    ) as process:
        peer.read_until(process, "listening")
        for _ in range(PEER + 1):
            took.append(trial(folder))
            peer.read_until(process, "PLAY RECAP")
            time.sleep(1)
    # The first run also loads what later ones find cached.
    return took[1:]


def measure() -> Figures:
    with Endpoint(find_pwsh()) as endpoint, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        first, *warm = ours(endpoint, folder, WARM + 1)
        firsts = [first, *(ours(endpoint, folder, 1)[0] for _ in range(FIRST - 1))]
        verified = [ours(endpoint, folder, 1, verified=True)[0] for _ in range(FIRST)]
        others = theirs(endpoint, folder)
    what = "Trigger met, to the change on the node"
    return {
        f"{what}: a later fix": (warm, "ms"),
        f"{what}: a node's first fix": (firsts, "ms"),
        f"{what}: a node's first fix, with `verify`": (verified, "ms"),
        f"{what}: {peer.NAME}": (others, "ms"),
        "The peer's median over ours, later": ([median(others) / median(warm)], "times"),
        "The peer's median over ours, first": ([median(others) / median(firsts)], "times"),
    }
