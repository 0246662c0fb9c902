"""Never twice, and never cut short."""

import base64
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from remediator.model.plans import Status
from remediator.remote.fleet import Fleet
from tests.remote.support import count, counting, node_at, scripted, site_of, until


def test_the_same_id_returns_its_result(warm, tmp_path):
    change = counting(warm, tmp_path)
    result = warm.apply(change, timeout=120)
    assert (result.status, result.output) == (Status.APPLIED, "counted")
    late = change.model_copy(update={"expires_at": time.time() - 60})
    assert warm.apply(late, timeout=120) == warm.inquire(change) == result
    assert count(tmp_path) == 1


def test_ids_that_a_file_system_would_confuse_are_different(warm, tmp_path):
    for name in "run/a", "run/A", "run:a", "../" * 200:
        assert warm.apply(counting(warm, tmp_path, id=name), timeout=120).status == Status.APPLIED
    assert count(tmp_path) == 4


def test_an_inquiry_voids_what_has_not_begun(warm, tmp_path):
    change = counting(warm, tmp_path)
    assert warm.inquire(change).status == Status.NOT_SENT
    assert warm.apply(change, timeout=120).status == Status.NOT_SENT
    assert count(tmp_path) == 0


@pytest.mark.parametrize(("age", "status"), [(5, Status.NOT_SENT), (40 * 86400, Status.UNKNOWN)])
def test_an_expired_operation_does_not_begin(warm, tmp_path, age, status):
    change = counting(warm, tmp_path, expires_at=time.time() - age)
    assert warm.apply(change, timeout=120).status == status
    assert count(tmp_path) == 0


@pytest.mark.parametrize("skew", [-7200, 7200])
def test_expiry_allows_for_the_nodes_clock(warm, tmp_path, monkeypatch, skew):
    true_time = time.time
    monkeypatch.setattr(time, "time", lambda: true_time() - skew)
    assert warm.skew("N1") == pytest.approx(skew, abs=60)
    assert warm.apply(counting(warm, tmp_path), timeout=120).status == Status.APPLIED
    expired = counting(warm, tmp_path, expires_at=time.time() - 5)
    assert warm.apply(expired, timeout=120).status == Status.NOT_SENT
    monkeypatch.undo()
    assert warm.skew("N1") == pytest.approx(0, abs=60)


def test_two_controllers_apply_once_and_both_hear_the_result(warm, tmp_path):
    change = counting(warm, tmp_path, wait=True)
    with Fleet(warm.site) as other, ThreadPoolExecutor() as threads:
        results = [threads.submit(f.apply, change, timeout=120) for f in (warm, other, other)]
        until(lambda: count(tmp_path))
        assert other.inquire(change).status == Status.RUNNING
        (tmp_path / "go").touch()
        assert [result.result().output for result in results] == ["counted"] * 3
    assert count(tmp_path) == 1
    until(lambda: len(warm.endpoint.shells) == 1)


@pytest.mark.parametrize(
    ("action", "after"),
    [("Command", False), ("Command", True), ("Receive", True), ("Signal", False)],
)
def test_a_dropped_connection_neither_repeats_nor_leaks(warm, tmp_path, action, after):
    warm.skew("N1")
    warm.endpoint.drop(action, after=after)
    assert warm.apply(counting(warm, tmp_path), timeout=120).output == "counted"
    assert (count(tmp_path), warm.endpoint.hooks) == (1, [])
    warm.skew("N1")
    until(lambda: (len(warm.endpoint.shells), warm.endpoint.open_commands) == (1, 0))


def test_an_apply_outlasts_stop_timeout_and_close(endpoint, fleet, tmp_path):
    change = counting(fleet, tmp_path, wait=True)
    assert fleet.apply(change, timeout=120, stop=lambda: count(tmp_path)).status == Status.RUNNING
    assert fleet.apply(change, timeout=0.1).status == Status.RUNNING
    assert fleet.run("N1", "'usable'") == "usable"
    fleet.close()
    assert (len(endpoint.shells), count(tmp_path, "ended")) == (1, 0)
    (tmp_path / "go").touch()
    until(lambda: not endpoint.shells)
    assert (count(tmp_path), count(tmp_path, "ended")) == (1, 1)


def test_an_apply_outlasts_the_network(endpoint, fleet, tmp_path):
    change = counting(fleet, tmp_path, wait=True)
    fleet.apply(change, timeout=120, stop=lambda: count(tmp_path))
    endpoint.down()
    assert fleet.inquire(change).status == Status.UNKNOWN
    endpoint.up()
    assert fleet.inquire(change).status == Status.RUNNING
    (tmp_path / "go").touch()
    until(lambda: count(tmp_path, "ended") and len(endpoint.shells) == 1)
    assert fleet.inquire(change).output == "counted"


def test_work_that_died_is_lost_and_not_repeated(warm, tmp_path):
    change = counting(warm, tmp_path, wait=True)
    warm.apply(change, timeout=120, stop=lambda: count(tmp_path))
    warm.endpoint.reboot()
    assert warm.apply(change, timeout=120).status == Status.LOST
    assert warm.inquire(change).status == Status.LOST
    assert count(tmp_path) == 1


def test_only_a_first_send_is_known_not_to_have_reached_a_dead_node(endpoint, fleet, tmp_path):
    endpoint.down()
    change = counting(fleet, tmp_path)
    assert fleet.apply(change, timeout=120, first=True).status == Status.NOT_SENT
    assert fleet.apply(change, timeout=120).status == Status.UNKNOWN


def test_nothing_is_sent_once_the_wait_has_ended(endpoint, fleet, tmp_path):
    endpoint.hang()
    result = fleet.apply(counting(fleet, tmp_path), timeout=0.3, first=True)
    assert result.status == Status.NOT_SENT
    endpoint.up()
    fleet.close()
    until(lambda: endpoint.requests["Delete"] and not endpoint.shells)
    assert count(tmp_path) == 0


def test_with_no_receipt_there_is_exactly_one_send(endpoint, tmp_path):
    (tmp_path / "file").touch()
    node = node_at(endpoint, receipt_dir=str(tmp_path / "file" / "receipts"))
    with Fleet(site_of(node)) as fleet:
        change = counting(fleet, tmp_path)
        assert fleet.apply(change, timeout=120).status == Status.NO_RECEIPT
        assert fleet.inquire(change).status == Status.UNKNOWN
        assert count(tmp_path) == 0
        assert (
            fleet.apply(counting(fleet, tmp_path, receipt=False), timeout=120).output == "counted"
        )
        endpoint.drop("Command", after=True)
        bare = counting(fleet, tmp_path, receipt=False)
        assert fleet.apply(bare, timeout=120).status == Status.UNKNOWN
        assert fleet.apply(bare, timeout=120).status == Status.UNKNOWN
        until(lambda: count(tmp_path, "ended") == 2)
        assert count(tmp_path) == 2


def test_receipts_are_pruned_after_thirty_days(endpoint, tmp_path):
    for name, days in ("old.receipt", 31), ("young.receipt", 29), ("old.txt", 31):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (time.time() - days * 86400,) * 2)
    with Fleet(site_of(node_at(endpoint, receipt_dir=str(tmp_path)))) as fleet:
        fleet.apply(scripted(fleet, "1"), timeout=120)
    assert sorted(path.name[:5] for path in tmp_path.iterdir())[::2] == ["old.t", "young"]
    assert len(list(tmp_path.iterdir())) == 3


def test_a_receipt_of_either_version_is_read_whole_or_not_at_all(endpoint, tmp_path):
    folder, text = tmp_path / "receipts", 'one\r\n"two" \\n \x00 郵件\n\nend'
    with Fleet(site_of(node_at(endpoint, receipt_dir=str(folder)))) as fleet:
        change = scripted(fleet, "param($Text) throw $Text", {"Text": text})
        result = fleet.apply(change, timeout=120)
        assert (result.status, result.summary) == (Status.FAILED, text)
        [receipt] = folder.iterdir()

        def read(content):
            receipt.write_bytes(content)
            return fleet.inquire(change)

        new = receipt.read_bytes()
        claim, stored, _ = new.split(b"\n")
        assert json.loads(claim) == {"version": 3, "operation": change.id}
        lines = change.id.encode(), stored.replace(b"\r\\n", b"\r\n")
        old = b"".join(base64.b64encode(line) + b"\n" for line in lines)
        for whole in new, new.replace(b'"version": 3', b'"version": 2'), old:
            assert read(whole) == result
            assert fleet.apply(change, timeout=120) == result
            for size in 1, whole.index(b"\n") + 1, len(whole) - 20, len(whole) - 1:
                assert read(whole[:size]).status == Status.LOST
        later = new.replace(b'"version": 3', b'"version": 4')
        for content in later, claim + b"\n\0\0\n", claim + b"\n[]\n", b"AAAA\nA\n":
            unreadable = read(content)
            assert unreadable.status == Status.UNKNOWN
            assert "damaged" in unreadable.summary
