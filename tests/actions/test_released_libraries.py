"""A site's own actions and probes keep working with the `uses` that they had for a release."""

import re
from pathlib import Path

import pytest
import yaml

from remediator.config.catalogue import read_catalogue
from tests.actions.served import serve

pytestmark = pytest.mark.slow

RELEASED = yaml.safe_load(Path(__file__).with_name("released-libraries.yaml").read_text())


def write(folder, name, uses, script="0"):
    (folder / name).mkdir(parents=True)
    (folder / name / "probe.yaml").write_text(f"summary: Ours.\nuses: [{uses}]\n")
    (folder / name / "read.ps1").write_text(f'@{{ value = 0; detail = "$({script})" }}')


def test_each_library_still_defines_its_released_names(tmp_path):
    for library in RELEASED:
        write(tmp_path, library, library)
    catalogue, _ = read_catalogue(tmp_path, [])
    missing = set()
    for library, names in RELEASED.items():
        text = "\n".join(catalogue.probes[library].libraries.values())
        missing |= {*names.split()} - {*re.findall(r"(?m)^(?:function )?([$\w-]+)", text)}
    assert not missing


def test_a_sites_own_library_neither_hides_a_needed_one_nor_is_overruled_by_it(tmp_path):
    write(tmp_path, "ours", "components, cluster, recovery")
    (tmp_path / "lib").mkdir()
    for name in ("components", "cluster"):
        (tmp_path / "lib" / f"{name}.ps1").write_text(f"# Our {name}")
    texts = list(read_catalogue(tmp_path, [])[0].probes["ours"].libraries.values())
    ours = texts.index("# Our components")
    assert "function Get-ComponentStanding" in "".join(texts[:ours])
    assert "function Get-ClusterResources" not in "".join(texts)


def test_a_sites_probes_on_a_cluster(tmp_path):
    resources = "Get-ClusterResources | ? { $_.Type -eq 'Network Name' } | % { $_.Private.Name }"
    probes = {
        "name": ("wmi, cluster, exchange", "Get-ExchangeServerName", "EVS1"),
        "private": ("wmi, cluster", resources, "EVS1"),
        "target": ("moves", "$x = Select-MoveTarget C, B, A '' A { }; $x.To; $x.Count", "B 1"),
        "control": (
            "wmi, services",
            "try { Send-ServiceControl (Find-NodeService Spooler) start } catch { 'thrown' }",
            "thrown",
        ),
    }
    for name, (uses, script, _) in probes.items():
        write(tmp_path / "actions", name, uses, script)
    with serve("2003-cluster", tmp_path) as site:
        for name, (_, _, expected) in probes.items():
            assert expected in site.sample(name).detail, name


def test_a_sites_probes_on_a_dag(tmp_path):
    transport, dag = "wmi, exchange, recovery, transport", "wmi, waiting, exchange, moves, dag"
    move = (
        "$d = (Get-DagPlan).data; $m = @{ from = $d.from; to = $d.to; databases = $d.databases }; "
        "(Move-Databases $m 30).summary"
    )
    objection = "Get-MemberObjection 2013 EXCH02 (Get-DatabaseCopies 2013 EXCH02) Other"
    probes = {
        "reason": ("wmi, exchange, recovery", "Get-ReasonToStandAside x", "in maintenance"),
        "unattended": (transport, "Assert-TransportUnattended", "Not judged"),
        "queues": (transport, "'stuck:'; @(Get-StuckQueues).Count", "stuck: 0"),
        "objection": (dag, objection, "has no copy of Other"),
        "move": (dag, move, "Each is mounted there"),
    }
    for name, (uses, script, _) in probes.items():
        write(tmp_path / "actions", name, uses, script)
    with serve("2019-dag", tmp_path) as site:
        site.lab.delegates = True
        site.lab["EXCH01"].transport.components.update(ServerWideOffline="Inactive")
        site.lab["EXCH01"].transport.submission.messages = 80
        for name, (_, _, expected) in probes.items():
            assert expected in site.sample(name).detail, name
