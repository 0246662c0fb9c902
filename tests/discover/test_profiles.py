"""What `discover` finds on each profile of the lab, and the site that its proposal gives."""

import pytest

from remediator.lab.profiles import PROFILES
from remediator.lab.world import Lab
from tests.discover.site import BareSite, bare_nodes

# The lab's PowerShell is always 7, which counts as 5.1 on a Windows that could have 5.1.
NEW = "powershell-5.1"
DAG = f"{NEW} cluster file-share-witness dag exchange-transport"


def members(count, roles):
    return {f"EXCH{n + 1:02}": roles for n in range(count)}


ROLES = {
    "5.5": {"EXCH01": "exchange-5.5", "JUMP01": NEW},
    "5.5-on-2000": {"EXCH01": "exchange-5.5", "JUMP01": NEW},
    "2000": {"EXCH01": "exchange-2000", "JUMP01": NEW},
    "2000-cluster": {"EVS1": "exchange-2000", "JUMP01": NEW},
    "2003": members(1, "exchange-2003"),
    "2003-cluster": members(2, "cluster exchange-2003"),
    "2007": members(1, "exchange-2007 exchange-transport"),
    "2007-cluster": members(2, "cluster exchange-2007"),
    "2010-dag": members(2, f"{DAG} exchange-2010"),
    "2016-dag": members(4, f"{DAG} iis exchange-2016"),
    "2019-dag": members(2, f"{DAG} iis exchange-2019"),
    "2019-dag-two-sites": members(4, f"{DAG} iis exchange-2019"),
    "windows": members(1, NEW),
    "windows-cluster": members(2, f"{NEW} cluster file-share-witness"),
    "web": {f"WEB{n:02}": f"{NEW} iis" for n in range(1, 7)} | {"LB01": NEW},
    "estate": {
        "APP01": NEW,
        "WEB01": f"{NEW} iis",
        "FILE01": f"{NEW} dfsr",
        "PRINT01": f"{NEW} print",
        "RDS01": f"{NEW} remote-desktop",
        "SQL01": f"{NEW} sql-server",
    },
}


@pytest.mark.parametrize("profile", PROFILES)
def test_each_profile(pwsh, profile, tmp_path):
    with Lab(profile, culture="fi-FI") as lab:
        site = BareSite(tmp_path, bare_nodes(lab))
        result = site.discover("--write", site.proposal)
        by_hand = lab.inventory()
        assert not lab.journal
    found = {node["name"]: node["found"] for node in result["nodes"]}
    assert {name: set(each["roles"]) for name, each in found.items()} == {
        name: {"windows", *roles.split()} for name, roles in ROLES[profile].items()
    }
    assert not [log for node in result["nodes"] for log in node["logs"] if log["trouble"]]

    loaded = site.loaded()
    inventory = loaded.inventory
    assert [x.model_dump(exclude_defaults=True) for x in inventory.clusters.values()] == [
        *by_hand.get("clusters", {}).values()
    ]
    for name, node in inventory.nodes.items():
        assert bool(node.cluster) == ("cluster" in by_hand["nodes"][name])
        triggered = [x for x in loaded.playbooks.values() if x.trigger]
        suiting = {x.name for x in triggered if {*x.suits} & {*found[name]["roles"]}}
        watching = {x.name for x in triggered if node.in_any(x.groups)}
        if node.via:
            assert {"crashed-service", "tracking-stall"} <= watching <= suiting - {"filling-disk"}
        else:
            assert watching == suiting
        assert node.in_any(["remediator_reboot_dag_member"]) == ("dag" in found[name]["roles"])
    assert "warning" not in site.checked()
    if profile == "estate":
        instances = found["SQL01"]["sql_server"]
        assert [each["name"] for each in instances] == ["MSSQLSERVER", "SALES"]
        assert all(each["version"].startswith("15.") for each in instances)
