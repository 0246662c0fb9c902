"""A daemon whose secrets are in a store."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event
from sqlalchemy.pool import Pool

from remediator.lab.winrm.endpoint import Endpoint
from remediator.model.secret_stores import Store
from remediator.notify import routing
from tests.harness import node_entry, until
from tests.runs.playbooks import CURE, marks, step, touch, watched
from tests.secrets.support import TOOL, Shop, python
from tests.web_server import web_server

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def endpoint(pwsh):
    with Endpoint(pwsh) as endpoint:
        endpoint.limits.shells = 30
        yield endpoint


@pytest.fixture
def lookups(monkeypatch):
    """Each path that was asked for, and whether its thread held a database connection then."""
    holders, seen, get = {}, set(), Store.get
    listeners = {
        "checkout": lambda _, record, __: holders.update({record: threading.get_ident()}),
        "checkin": lambda _, record: holders.pop(record, None),
    }

    def noted(store, path, *more):
        seen.add((path, threading.get_ident() in list(holders.values())))
        return get(store, path, *more)

    monkeypatch.setattr(Store, "get", noted)
    for name, listener in listeners.items():
        event.listen(Pool, name, listener)
    yield seen
    for name, listener in listeners.items():
        event.remove(Pool, name, listener)


def test_a_fix_stores_no_secret_and_asks_for_none_in_a_transaction(
    endpoint, tmp_path, lookups, caplog
):
    caplog.set_level(logging.DEBUG, "remediator")
    own = {"folder": str(tmp_path / "spool"), "token": "${corp:api}"}
    node = node_entry(endpoint, tmp_path / "receipts", password="${corp:win}", vars=own)
    fix = step(CURE.replace("$Folder)", "$Folder, $Token)", 1) + "; $Token", when="token")
    fix["with"]["parameters"]["Token"] = "{{ token }}"
    (tmp_path / "spool").mkdir()
    with web_server() as server:
        keys = {
            "policy": {"mode": "act"},
            "notify": ["${corp:route}"],
            "approvers": {"oncall": {"notify": "${corp:own}"}},
            "heartbeat": {"url": "${corp:beat}"},
        }
        shop = Shop(tmp_path, {"PRINT01": node}, watched(fix), **keys)
        url = server.url.replace("http", "json")
        shop.keep(win=endpoint.password, api="hunter2-api", beat=f"{server.url}/hunter2-beat")
        shop.keep(route=f"{url}/hunter2-route", own=f"{url}/hunter2-own")
        touch(shop, "fault")
        with shop.daemon():
            request = shop.pending()
            until(lambda: len({got.path for got in server.received}) == 3)
            shop.vote(request.id, "oncall")
            assert shop.outcome() == "resolved"
    assert marks(shop) == 1
    assert shop.record("operation.applied")["detail"]["result"]["output"].strip() == "${corp:api}"
    assert lookups == {(path, False) for path in ("win", "api", "route", "own", "beat")}
    files = [x for name in ("state", "receipts") for x in (tmp_path / name).rglob("*")]
    seen = b"".join(x.read_bytes() for x in files if x.is_file()).decode("latin-1")
    seen += caplog.text + "".join(got.body for got in server.received)
    assert "hunter2" not in seen and endpoint.password not in seen


def test_a_store_that_hangs_holds_up_only_the_node_that_needs_it(endpoint, tmp_path):
    own = {"folder": str(tmp_path / "spool")}
    plain = node_entry(endpoint, tmp_path / "receipts", vars=own)
    hop = {"username": "hop", "password": "${corp:win}"}
    needy = plain | {"second_hop": hop, "vars": {"folder": str(tmp_path)}}
    nodes, fix = {"PLAIN": plain, "NEEDY": needy}, watched(step(CURE, risk="low"))
    shop = Shop(tmp_path, nodes, fix, store=python(TOOL), policy={"mode": "act"})
    (tmp_path / "spool").mkdir()
    shop.write("hang", "")
    touch(shop, "fault")
    try:
        with shop.daemon() as daemon:
            hanging = daemon.fleet.site.stores._in_use.by_name["corp"]
            assert shop.outcome() == "resolved"
            assert shop.run("pause", "--reason", "patching").code == 0
            assert "patching" in shop.run("status").out
            # A changed trigger has the daemon stop each watcher, and wait for it.
            shop.add(fix | {"trigger": {"probe": "fault", "above": 5}})
            shop.record("site.loaded", 2)
            shop.set(secrets={"corp": python("print('mended')")})
            shop.record("site.loaded", 3)
            shop.watched("NEEDY")
            [lookup] = hanging._lookups.values()
            assert "settings changed" in lookup.failure, "it must not have had to time out"
    finally:
        (tmp_path / "hang").unlink()


def test_a_node_whose_password_cannot_be_read_is_reported_until_it_can(endpoint, tmp_path, clock):
    node = node_entry(endpoint, tmp_path, password="${corp:win}", vars={"folder": str(tmp_path)})
    shop = Shop(tmp_path, {"PRINT01": node}, watched())
    with shop.daemon():
        assert "${corp:win} could not be read" in shop.record("node.down")["summary"]
        [report] = shop.run("doctor", "--json").json["nodes"]
        [finding] = report["findings"]
        assert finding["check"] == "logon" and "${corp:win} could not be" in finding["detail"]
        assert "run it yourself" in finding["remedy"]
        shop.keep(win=endpoint.password)
        clock.skipped += 5
        shop.watched("PRINT01")
    assert endpoint.account.refused == 0


def test_a_persons_own_address_does_not_wait_for_the_store_of_another_route(tmp_path):
    approvers = {"al": {"notify": "json://127.0.0.1:1/al"}}
    shop = Shop(tmp_path, {}, notify=["${corp:channel}"], approvers=approvers)
    shop.keep(channel="json://127.0.0.1:1/all")
    shop.write("hang", "")
    settings = shop.load().settings
    with ThreadPoolExecutor(1) as pool:
        try:
            reader = pool.submit(routing.sole_reader, settings, routing.addresses(settings)[-1])
            assert reader.result(30) == "al"
        finally:
            (shop.folder / "hang").unlink()
