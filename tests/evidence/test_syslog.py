from concurrent.futures import ThreadPoolExecutor

import pytest

from remediator.notify import syslog
from remediator.store import audit
from tests.evidence.receivers import SYSLOG, lines_of, records_of, syslog_receiver
from tests.harness import until

each_scheme = pytest.mark.parametrize("scheme", ["udp", "tcp"])


def append(site, count=1, summary="test", **fields):
    with site.db.write() as tx:
        return [audit.append(tx, "test", summary, **fields) for _ in range(count)]


def test_what_the_daemon_forwards_is_an_export_up_to_its_own_stop(site):
    append(site, summary="π\n<13>1 - a line of its own")
    with syslog_receiver("tcp") as receiver:
        site.set(audit={"syslog": receiver.url})
        with site.daemon():
            site.run("pause", "--reason", "test")
            until(lambda: "pause.set" in [x["kind"] for x in records_of(receiver)])
    assert lines_of(receiver) == site.run("audit", "export").out.splitlines()
    last = SYSLOG.fullmatch(receiver.heard[-1]).groupdict()
    assert (last["priority"], last["app"], last["kind"]) == (
        b"109",
        b"remediator",
        b"daemon.stopped",
    )
    assert last["at"].decode() == site.record("daemon.stopped")["at"]


@each_scheme
def test_records_wait_for_a_receiver_that_is_down_and_people_are_told_once(
    site, scheme, monkeypatch
):
    monkeypatch.setattr(syslog, "REPORT_AFTER", 0)
    monkeypatch.setattr(syslog, "LONGEST_WAIT", 0)
    monkeypatch.setitem(syslog.BATCH, scheme, 2)
    append(site)
    with syslog_receiver(scheme) as first:
        syslog.forward(site.db, first.url)
        until(lambda: first.heard)
    append(site, 3)
    for _ in range(3):
        syslog.forward(site.db, first.url)
    [notice] = site.notices()
    assert f"Audit records wait for {first.url}" in notice
    with syslog_receiver(scheme, first.port) as second:
        syslog.forward(site.db, first.url)
        until(lambda: len(second.heard) >= 4)
    assert records_of(first) + records_of(second) == site.records()


@each_scheme
def test_a_long_record_is_cut_and_marked_and_keeps_its_hash(site, scheme):
    written = append(site, detail={"output": "x" * 9000}) + append(
        site, summary="😀" * 9000, run="r" * 9000
    )
    with syslog_receiver(scheme) as receiver:
        syslog.forward(site.db, receiver.url)
        until(lambda: len(receiver.heard) == 2)
    assert max(map(len, receiver.heard)) <= syslog.LONGEST[scheme]
    heard = records_of(receiver)
    assert [(x["hash"], x["detail"]) for x in heard] == [(x["hash"], "[cut]") for x in written]
    assert heard[0]["summary"] == "test"


def test_several_daemons_send_each_record_once(either, monkeypatch):
    monkeypatch.setitem(syslog.BATCH, "tcp", 3)
    written = append(either, 30)
    with syslog_receiver("tcp") as receiver, ThreadPoolExecutor(4) as daemons:
        list(daemons.map(lambda _: syslog.forward(either.db, receiver.url), range(4)))
    assert records_of(receiver) == written
