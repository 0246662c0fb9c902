"""Pruning the audit log."""

import json
import threading
import time

import pytest
from sqlalchemy import delete, insert, update

from remediator.config.load import load_site
from remediator.daemon import pruner
from remediator.notify import syslog
from remediator.store import audit, chain, retention, site_loads, tables
from remediator.store.keys import Signer
from tests.evidence.receivers import records_of, syslog_receiver

DAY = 86400


def append(site, *ages):
    """A record of each age, in days."""
    with site.db.write() as tx, pytest.MonkeyPatch.context() as clock:
        for then in [time.time() - days * DAY for days in ages]:
            clock.setattr(site.db.sources, "clock", lambda then=then: then)
            audit.append(tx, "test", "test")


def prune(site, keep="10d"):
    site.set(retention={"audit": keep})
    pruner.prune(site.db, load_site(site.config), threading.Event())
    return [record["seq"] for record in site.records("test")]


def audited(site, *options):
    """What an auditor finds, with an export and the public key."""
    site.write("export", site.run("audit", "export").out)
    key = site.run("audit", "key").out
    return site.run("audit", "verify", site.folder / "export", f"--key={key}", "--json", *options)


def cut_off(site, through):
    with site.db.write() as tx:
        tx.execute(delete(tables.audit).where(tables.audit.c.seq <= through))


def test_by_default_nothing_is_pruned(site):
    append(site, 9000)
    assert prune(site, None) == [1]


def test_what_is_left_verifies_after_every_cut(either, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    append(either, 30, 30, 20, 5, 0)
    hashes = [record["hash"] for record in either.records()]
    assert prune(either) == [4, 5]
    found = audited(either, "--head", hashes[2]).json
    assert (found["intact"], found["pruned"], found["signatures_checked"]) == (True, 3, True)
    assert "pruned since" in audited(either, "--head", hashes[1]).json["fault"]
    assert prune(either, "1d") == [5]
    assert "after 4 that were pruned" in either.run("audit", "verify").out


def test_the_records_of_earlier_cuts_can_go_too(site):
    append(site, 30, 5)
    prune(site)
    first = site.record(chain.PRUNED)
    with site.db.read() as tx:
        keys = audit.trusted_keys(tx, load_site(site.config).settings)
    retention.prune_audit(site.db, time.time() + DAY, keys, None)
    [only] = site.records()
    assert (only["detail"]["hash"], audited(site).code) == (first["hash"], 0)


def test_a_cut_that_goes_further_than_was_announced_fails_and_is_not_covered_up(site):
    append(site, 30, 5, 4, 3)
    prune(site)
    cut_off(site, 2)
    assert prune(site, "1d") == prune(site, "1d") == [3, 4]
    assert "record 2 is missing" in audited(site).json["fault"]
    [notice] = site.notices()
    assert "not pruned, because record 2 is missing" in notice


@pytest.mark.parametrize("claims_our_key", [False, True])
def test_a_forged_pruning_fails_and_is_not_covered_up(site, tmp_path, claims_our_key):
    append(site, 30, 30, 30)
    one, two, _ = site.records()
    stranger = Signer(tmp_path / "elsewhere")
    if claims_our_key:
        stranger.public_key = one["key"]
    forged = one | {"kind": chain.PRUNED, "detail": {"seq": 2, "hash": two["hash"]}}
    with site.db.write() as tx:
        tx.execute(insert(tables.audit), chain.seal(forged, audit.head(tx), stranger))
    cut_off(site, 2)
    assert prune(site) == [3]
    assert audited(site).json["fault"].startswith("record 4 ")
    assert "because record 4 " in site.record("audit.broken")["summary"]


def test_an_altered_record_is_not_buried(site):
    append(site, 30, 30, 30)
    with site.db.write() as tx:
        tx.execute(update(tables.audit).filter_by(seq=2).values(summary="all was well"))
    assert prune(site) == [1, 2, 3]
    assert audited(site).json["fault"] == "record 2 was altered"


def test_nothing_goes_before_syslog_has_it(site):
    append(site, 30)
    with syslog_receiver("tcp") as receiver:
        site.set(audit={"syslog": receiver.url})
        assert prune(site) == [1]
        syslog.forward(site.db, receiver.url)
    append(site, 30)
    assert (prune(site), len(records_of(receiver))) == ([2], 1)


def test_an_open_incident_keeps_its_story(site):
    append(site, 30, 20, 15)
    about = dict.fromkeys(("id", "playbook", "target", "key", "node", "evidence"), "x")
    opened = dict.fromkeys(("matched_at", "opened_at"), time.time() - 21 * DAY)
    with site.db.write() as tx:
        tx.execute(insert(tables.incidents).values(**about, **opened, scheduled=False))
    assert prune(site) == [2, 3]


def test_a_loosened_policy_still_shows_once_the_last_load_is_pruned(site, monkeypatch):
    with site.db.write() as tx, monkeypatch.context() as clock:
        clock.setattr(site.db.sources, "clock", lambda: DAY)
        site_loads.record_load(tx, load_site(site.config))
    prune(site)
    assert site.records()[0]["seq"] == 2
    site.set(policy={"unattended": "high"})
    with site.db.write() as tx:
        site_loads.record_load(tx, load_site(site.config))
    assert "policy.unattended: low -> high" in json.dumps(site.records()[-1])
