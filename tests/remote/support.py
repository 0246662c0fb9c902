"""Sites and operations for tests of the fleet."""

import time
import uuid
from pathlib import Path

from remediator.config.inventory import Cluster, Inventory, Node
from remediator.config.load import load_catalogue
from remediator.config.settings import Settings
from remediator.config.site import Site
from remediator.model.plans import Call, Operation
from remediator.model.scripts import ScriptFile

ACTIONS = Path(__file__).with_name("actions")
# Adds one to a count that no recheck could hide. It marks its start, and ends when it is let go.
COUNT = """
param($Folder, $Wait)
Add-Content "$Folder/began" x
try { while ($Wait -and -not (Test-Path "$Folder/go")) { Start-Sleep -Milliseconds 30 } }
finally { Add-Content "$Folder/ended" x }
'counted'
"""


def node_at(endpoint, name="N1", **keys):
    reach = {"address": "127.0.0.1", "port": endpoint.port, "ssl": False, "auth": "ntlm"}
    account = {"username": endpoint.username, "password": endpoint.password}
    return Node.model_validate({"name": name} | reach | account | keys)


def site_of(*nodes):
    inventory = Inventory({node.name: node for node in nodes}, {"mail": Cluster(group="EVS1")})
    return Site(Settings(), inventory, {}, load_catalogue(ACTIONS), ACTIONS.parent)


def operation(plan, **keys):
    return Operation(
        **{"id": f"{uuid.uuid4()}/1", "expires_at": time.time() + 300} | keys, plan=plan
    )


def scripted(fleet, script, parameters=None, node="N1", **keys):
    call = Call(action="powershell", parameters={"script": script, "parameters": parameters})
    return operation(fleet.plan(node, call), **keys)


def contents(files):
    as_bytes = {name: x.encode() if isinstance(x, str) else x for name, x in files.items()}
    return [ScriptFile(*each).as_stored() for each in as_bytes.items()]


def by_file(script):
    """The parameters of `powershell`, as they are once a site with this script has been loaded."""
    return {"file": "it.ps1", "contents": contents({"it.ps1": script})}


def run_logged(fleet, change):
    """The result and the log of an operation, or of `powershell` with these parameters."""
    if isinstance(change, dict):
        change = operation(fleet.plan("N1", Call(action="powershell", parameters=change)))
    log = []

    def keep(id, first, lines):
        if id == change.id:
            log[first : first + len(lines)] = lines

    fleet.keep_log = keep
    return fleet.apply(change, timeout=120), log


def counting(fleet, folder, wait=False, **keys):
    return scripted(fleet, COUNT, {"Folder": str(folder), "Wait": wait}, **keys)


def count(folder, mark="began"):
    path = folder / mark
    return len(path.read_text().split()) if path.exists() else 0


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


AWKWARD = [
    *['it\'s "quoted" `n', "$(Get-Date) $env:PATH", "{{ 1 + 1 }} ${HOME}", "a\r\nb\nc\r", "\\\\"],
    *["\x00\x01\t\x1b\x7f\x85\u2028\ufffe\uffff", "_x0041_ _X0041_ _x005F_x", "<&>]]>"],
    *["", " ", " a ", "😀 Привет 郵件 שלום", "\u5f00\u7800 _", "007", "x" * 400_000],
    *[0, -1, 2**31, -(2**63), 2**53 + 1, 0.1, 1e300, -2.5e-7, True, False, None],
    *[[], {}, [[]], [1], [[1, 2], [None], {"k é\n": {"_x0041_": [True]}}]],
]


def echoed(fleet):
    return fleet.run("N1", "param($Values) @{ back = $Values }", {"Values": AWKWARD})["back"]
