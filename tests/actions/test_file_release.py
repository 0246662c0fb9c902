"""file.release and tracking.log_locked on the lab, through the real client and scripts."""

import pytest

from remediator.lab.parts.cluster import Resource
from remediator.lab.parts.services import Service
from remediator.lab.world import Lab
from remediator.model.plans import Call, Risk, Status
from remediator.remote.errors import RemoteError
from tests.releasing import Releaser, write_site

pytestmark = pytest.mark.slow

AGENT = "BackupExecAgentAccelerator"


def reach(lab, folder, password=None):
    inventory = lab.inventory()
    known = next(node for node in inventory["nodes"].values() if "port" in node)
    account = {"username": r"LAB\admin", "password": password or known["password"]}
    inventory["nodes"]["EXCH01"]["second_hop"] = account
    return Releaser(write_site(folder, inventory), "EXCH01")


def serve(profile, folder, **options):
    with Lab(profile, **options) as lab, reach(lab, folder) as node:
        node.lab = lab
        yield node


def renewed(node):
    node.lab.reset()
    node.server = node.lab["EXCH01"]
    node.locks = node.server.locks
    return node


@pytest.fixture(scope="module")
def served_2003(tmp_path_factory):
    yield from serve("2003", tmp_path_factory.mktemp("site"), culture="fi-FI")


@pytest.fixture(scope="module")
def served_2019(tmp_path_factory):
    yield from serve("2019-dag", tmp_path_factory.mktemp("site"), culture="de-DE")


@pytest.fixture(scope="module")
def served_nt4(tmp_path_factory):
    yield from serve("5.5", tmp_path_factory.mktemp("site"))


@pytest.fixture
def old(served_2003):
    return renewed(served_2003)


@pytest.fixture
def new(served_2019):
    return renewed(served_2019)


@pytest.fixture
def nt4(served_nt4):
    return renewed(served_nt4)


def changed(node):
    return [(change.verb, change.name) for change in node.lab.changes()]


def test_row_1_a_backup_agent_is_named_stopped_and_started_again(old):
    agent = old.locks.start_backup()
    before = old.server.tracking.file.read_bytes()
    assert old.sample().value == 1

    plan = old.plan()
    (change,) = plan.changes
    for fact in [
        "beremote",
        f"PID {agent.pid}",
        r"LAB\svc-backup",
        AGENT,
        "backup that is running will fail",
    ]:
        assert fact in change
    assert plan.risk == Risk.HIGH
    assert plan.evidence["holders"] == [
        {
            "process": "beremote",
            "pid": agent.pid,
            "started": agent.started // 10**7 - 11_644_473_600,
            "user": r"LAB\svc-backup",
            "service": AGENT,
            "client": "",
            "class": "backup",
        }
    ]
    assert agent.alive

    result = old.apply(plan)
    assert result.status == Status.APPLIED, result.summary
    assert changed(old) == [("stop", AGENT)]
    assert old.locks.writable
    assert old.sample().value == 0
    assert old.server.tracking.file.read_bytes() == before

    assert result.undo == plan.undo == [Call(action="service.start", parameters={"name": AGENT})]
    assert old.apply(old.fleet.plan(old.name, result.undo[0])).status == Status.APPLIED
    assert AGENT in old.server.services.running()


def test_row_2_a_lock_that_has_gone_is_nothing_to_do(old):
    agent = old.locks.start_backup()
    assert "beremote" in old.sample().detail
    old.locks.release(agent)
    assert old.plan().status == "nothing_to_do"
    assert old.sample().value == 0


@pytest.mark.parametrize("generation", ["old", "new", "nt4"])
def test_rows_3_and_24_only_the_smb_open_with_the_lock_is_closed(generation, request):
    node = request.getfixturevalue(generation)
    reader = node.locks.open_over_smb("auditor", "WS007", mode="open")
    node.locks.open_over_smb("helpdesk", "WS042")
    assert node.sample().value == 1

    plan = node.plan()
    (change,) = plan.changes
    assert "helpdesk from WS042" in change
    assert plan.risk == Risk.LOW
    assert [holder["client"] for holder in plan.evidence["holders"]] == ["WS042"]

    assert node.apply(plan).status == Status.APPLIED
    assert changed(node) == [("close", "helpdesk from WS042")]
    assert reader.alive
    assert node.sample().value == 0


@pytest.mark.parametrize("generation", ["old", "new"])
def test_a_writable_smb_open_is_medium_risk(generation, request):
    node = request.getfixturevalue(generation)
    node.locks.open_over_smb(mode="writer")
    assert node.plan().risk == Risk.MEDIUM


def test_row_4_protected_openers_are_named_and_never_touched(old):
    old.locks.hold("store")
    old.locks.hold("svchost", mode="open")
    plan = old.plan(backup=["store"], editor=["*"], protected=[])
    assert plan.status == "cannot"
    assert "store (PID" in plan.reason
    assert "svchost (PID" in plan.reason
    assert [holder["class"] for holder in plan.evidence["holders"]] == ["protected"] * 2


@pytest.mark.parametrize("mode", ["open", "range"])
def test_row_5_a_reused_pid_is_untouched(old, mode):
    first = old.locks.open_in_editor()
    plan = old.plan()
    second = old.locks.reuse_pid(first, mode)
    assert old.apply(plan).status == Status.STALE
    assert second.alive


def test_row_24_a_local_holder_is_refused_from_a_gateway_with_the_suspects(nt4):
    nt4.locks.hold("ntbackup")
    nt4.locks.hold("wordpad", mode="open")
    plan = nt4.plan()
    assert plan.status == "cannot"
    for fact in ["cannot be seen from its gateway", "ntbackup", "wordpad"]:
        assert fact in plan.reason
    assert "spoolsv" not in plan.reason


@pytest.mark.parametrize(
    ("holder", "lists", "kind", "risk", "error"),
    [
        ({"name": "EXCEL", "mode": "deny-write"}, {}, "editor", "medium", 32),
        ({"name": "EXCEL", "mode": "writer"}, {}, "editor", "medium", 32),
        ({"name": "ntbackup", "mode": "exclusive"}, {}, "backup", "high", 32),
        ({"name": "mcshield", "at": 4096}, {}, "antivirus", "medium", 33),
        ({"name": "o'b $(x) [1] файл"}, {}, "other", "medium", 33),
        ({"name": "nightly"}, {"backup": ["night*.exe"]}, "backup", "high", 33),
    ],
)
def test_a_process_is_classed_and_ended(old, holder, lists, kind, risk, error):
    process = old.locks.hold(**holder)
    plan = old.plan(**lists)
    assert (plan.evidence["holders"][0]["class"], plan.risk, plan.undo) == (kind, risk, [])
    assert f"(error {error})" in plan.notes[0]
    assert old.apply(plan).status == Status.APPLIED
    assert not process.alive
    assert changed(old) == [("end", process.name)]


def test_a_site_protects_by_the_name_of_a_service(old):
    old.locks.start_backup()
    assert old.plan(protected=["BackupExec*"]).status == "cannot"


def test_the_gentlest_way_comes_first_and_it_stops_once_the_file_is_free(old):
    viewer = old.locks.hold("textpad", mode="open")
    agent = old.locks.hold("beremote", service=AGENT, mode="open")
    old.locks.open_over_smb()
    plan = old.plan()
    assert [step["way"] for step in plan.data["steps"]] == ["close", "stop", "end"]
    result = old.apply(plan)
    assert (result.status, result.undo) == (Status.APPLIED, [])
    assert viewer.alive
    assert agent.alive


def test_two_holders_are_both_released(old):
    old.locks.hold("textpad")
    old.locks.start_backup()
    assert old.apply(old.plan()).status == Status.APPLIED
    assert changed(old) == [("stop", AGENT), ("end", "textpad")]


def test_dependents_are_stopped_first_unless_one_is_protected(old):
    old.locks.start_backup()
    dependent = old.server.services.add(Service("JobEngine", "Jobs", "store.exe", [AGENT]))
    assert "needed by the protected service JobEngine" in old.plan().reason
    dependent.program = "bengine.exe"
    result = old.apply(old.plan())
    assert changed(old) == [("stop", "JobEngine"), ("stop", AGENT)]
    assert [call.parameters["name"] for call in result.undo] == [AGENT, "JobEngine"]


def test_a_service_that_is_a_cluster_resource_is_left_alone(new):
    new.locks.start_backup()
    new.lab.cluster.add(Resource("Backups", "Generic Service", [], AGENT, {"ServiceName": AGENT}))
    assert "without failing the cluster resource" in new.plan().reason


def test_a_service_that_will_not_stop_is_not_killed(old):
    agent = old.locks.start_backup()
    old.server.services[AGENT].stop_takes = float("inf")
    result = old.apply(old.plan(stop_timeout="200ms"))
    assert result.status == Status.FAILED
    assert "did not stop within" in result.summary
    assert result.undo[0].parameters == {"name": AGENT}
    assert agent.alive


def test_a_process_that_may_not_be_ended_fails_with_the_cause(old):
    old.locks.hold("MsMpEng").endable = False
    result = old.apply(old.plan())
    assert result.status == Status.FAILED
    assert "MsMpEng" in result.summary
    assert "Access is denied" in result.summary


def test_a_lock_that_outlasts_the_plan_is_a_failure(old):
    old.locks.hold("store")
    old.locks.hold("textpad", mode="open")
    result = old.apply(old.plan())
    assert result.status == Status.FAILED
    assert "Still locked" in result.summary
    assert changed(old) == [("end", "textpad")]


def test_exchanges_helper_processes_are_protected(new):
    names = [
        "ScanningProcess",
        "UpdateService",
        "ParserServer",
        "OleConverter",
        "UmWorkerProcess",
        "UmService",
        "ComplianceAuditService",
        "wsbexchange",
        "ScanEngineTest",
        "TranscodingService",
    ]
    for name in names:
        new.locks.hold(name)
    plan = new.plan()
    assert plan.status == "cannot"
    assert [holder["class"] for holder in plan.evidence["holders"]] == ["protected"] * len(names)


def test_exchange_writing_its_own_log_is_no_lock(new):
    new.locks.hold("EdgeTransport", mode="writer")
    assert new.sample().value == 0
    new.locks.hold("MsMpEng", mode="open")
    assert new.plan().status == "nothing_to_do"
    new.locks.hold("bpbkar32")
    assert new.sample().value == 1


@pytest.mark.parametrize(
    ("names", "newest"),
    [
        (["20260101.log", "20260102.log", "Copy of 20260102.log", "20260103.zip"], [1]),
        (["MSGTRK20260102-9.LOG", "MSGTRK20260102-10.LOG", "MSGTRKMD2026010123-1.LOG"], [1, 2]),
        (["app.log", "u_ex260101.log", "u_ex260102.log"], [0, 2]),
    ],
)
def test_a_folder_means_its_newest_log_of_each_prefix(old, tmp_path, names, newest):
    folder = tmp_path / "logs [1] $(x)"
    folder.mkdir()
    for name in names:
        (folder / name).touch()
        old.locks.hold(f"holds {name}", file=folder / name)
    holders = old.plan(path=str(folder)).evidence["holders"]
    assert {holder["process"] for holder in holders} == {f"holds {names[i]}" for i in newest}


@pytest.mark.parametrize(
    ("path", "said"),
    [("/no/such.log", "Cannot find"), ("a.log", "not a full path"), (r"\\a\b", "not a full path")],
)
def test_a_bad_path_cannot_be_planned_and_reads_as_unknown(old, path, said):
    plan, sample = old.plan(path=path), old.sample(path=path)
    assert (plan.status, sample.value) == ("cannot", None)
    assert said in plan.reason
    assert said in sample.detail


def test_a_password_that_the_node_refuses_is_not_offered_again(nt4, tmp_path, monkeypatch):
    offered, authenticate = [], nt4.lab.authenticate
    monkeypatch.setattr(nt4.lab, "authenticate", lambda c: (offered.append(c), authenticate(c)))
    path = str(nt4.server.tracking.folder)
    with reach(nt4.lab, tmp_path, password="wrong-password") as node:
        with pytest.raises(RemoteError, match="80070005"):
            node.plan(path=path)
        assert node.sample(path=path).value is None
    assert offered == [[r"LAB\admin", "wrong-password"]]


def test_a_gateway_reaches_a_drive_by_its_admin_share(nt4):
    library = nt4.site.catalogue.actions["file.release"].libraries["lock-files.ps1"]
    script = library + "\n$Node = @{ Via = $true; Address = 'exch55' }; Get-ReachablePath 'D:\\a$b'"
    assert nt4.fleet.run("JUMP01", script, {}, timeout=60) == r"\\exch55\D$\a$b"
