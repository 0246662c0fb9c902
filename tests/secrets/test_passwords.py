"""Passwords from a store, sent through the real client to a node that counts its bad logons."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from remediator.lab.winrm.endpoint import Endpoint
from remediator.model.plans import Call, Status
from remediator.model.secret_stores import Stores
from remediator.model.secrets import Secret
from remediator.remote.accounts import MAX_REFUSALS, Accounts
from remediator.remote.errors import Failed, LogonRefused, NotSent
from remediator.remote.fleet import Fleet
from tests.harness import node_entry
from tests.remote.support import count, counting, operation, run_logged, scripted
from tests.secrets.support import TOOL, Shop, python
from tests.web_server import answer, web_server

MINUTE = 60


@pytest.fixture
def endpoint(pwsh):
    with Endpoint(pwsh) as endpoint:
        yield endpoint


def shop_at(endpoint, folder, nodes=1, store=None, **keys):
    entry = node_entry(endpoint, folder / "receipts", password="${corp:win}") | keys
    store = store or python(TOOL, cache="1h")
    shop = Shop(folder, {f"N{x + 1}": dict(entry) for x in range(nodes)}, store=store)
    shop.keep(win=endpoint.password)
    return shop


@pytest.mark.parametrize("auth", ["ntlm", "credssp"])
def test_a_rotated_password_costs_one_refusal_and_no_failure(endpoint, tmp_path, auth):
    endpoint.account.offers = "CredSSP" if auth == "credssp" else "Negotiate"
    shop = shop_at(endpoint, tmp_path, username="${corp:user}", auth=auth)
    shop.keep(user=endpoint.username)
    with Fleet(shop.load()) as fleet:
        change = counting(fleet, tmp_path)
        assert change.plan.destination.account == "${corp:user}"
        assert fleet.node("N1").password.reveal() == endpoint.password
        endpoint.account.password = "new-password"
        shop.keep(win="new-password")
        assert fleet.apply(change, timeout=120, first=True).status == Status.APPLIED
    assert (count(tmp_path), shop.asked.count("win")) == (1, 2) and endpoint.account.refused <= 1


def test_many_nodes_get_past_a_rotation_together(endpoint, tmp_path):
    endpoint.limits.shells = 30
    shop = shop_at(endpoint, tmp_path, nodes=4)
    shop.keep(win="old-password")
    with Fleet(shop.load()) as fleet, ThreadPoolExecutor(4) as threads:
        fleet.site.inventory.node("N1").password.reveal()
        shop.keep(win=endpoint.password)
        list(threads.map(fleet.skew, fleet.site.inventory.nodes))
    assert endpoint.account.refused <= 2 and len(shop.asked) == 2


def test_an_unchanged_password_is_read_again_but_not_tried_again(endpoint, tmp_path, clock):
    shop = shop_at(endpoint, tmp_path)
    shop.keep(win="wrong")
    with Fleet(shop.load()) as fleet:
        for _ in range(3):
            with pytest.raises(LogonRefused, match="N1 refused the logon"):
                fleet.skew("N1")
        assert endpoint.account.refused == 1 and len(shop.asked) >= 2
        shop.keep(win=endpoint.password)
        clock.skipped += 5
        assert fleet.run("N1", "1") == 1


def test_one_wrong_password_after_another_does_not_lock_the_account(endpoint, tmp_path, clock):
    store = python("import os; print(os.urandom(8).hex())")
    with Fleet(shop_at(endpoint, tmp_path, nodes=3, store=store).load()) as fleet:
        for minute in range(12):
            with pytest.raises(NotSent):
                fleet.skew(f"N{minute % 3 + 1}")
            clock.skipped += MINUTE
        with pytest.raises(LogonRefused, match="To avoid locking the account"):
            fleet.skew("N1")
    assert endpoint.account.refused == MAX_REFUSALS


def logs_on(accounts, node, password, accepted):
    """None if it was not tried."""
    account = accounts.get("svc", password, source=Secret.of_site("${s:win}", Stores("s")))
    tried = None
    with suppress(LogonRefused), account.logon(node):
        if not (tried := accepted):
            raise account.refuse(node)
    return tried


def test_a_try_is_kept_for_the_password_that_the_store_gets_late(clock):
    accounts, tries = Accounts(), []
    assert all(logs_on(accounts, node, "old", True) for node in "ABCDE")
    for _ in range(20):
        tries += [logs_on(accounts, node, "old", False) for node in "ABCDE"]
        clock.skipped += MINUTE
    assert tries.count(False) == MAX_REFUSALS - 1
    assert all(logs_on(accounts, node, "new", True) for node in "EDCBA")


def test_a_node_that_refuses_every_password_shuts_out_no_other(clock):
    accounts = Accounts()
    for minute in range(100):
        assert logs_on(accounts, "GOOD", f"password {minute}", True)
        logs_on(accounts, "ODD", f"password {minute}", False)
        clock.skipped += MINUTE


def test_a_refused_second_hop_is_read_again_for_the_next_script(endpoint, tmp_path):
    shop = shop_at(endpoint, tmp_path, second_hop={"username": "hop", "password": "${corp:hop}"})
    shop.keep(hop="old")
    script = "if ($Node.Credential.Password.Length -eq 3) { throw 'Logon 0x8007052E' }; 'in'"
    with Fleet(shop.load()) as fleet:
        fleet.run("N1", "1")
        shop.keep(hop="newer")
        with pytest.raises(Failed, match="on the second hop"):
            fleet.run("N1", script)
        assert fleet.run("N1", script) == "in"


def test_a_var_is_masked_after_a_rotation_and_its_loss_sends_nothing(endpoint, tmp_path, clock):
    shop = shop_at(endpoint, tmp_path, vars={"token": "${corp:api}"})
    script = "param($T, $P) Add-Content $P $T; Write-Host $T; $T"
    with Fleet(shop.load()) as fleet:
        given = {"T": fleet.node("N1").vars["token"], "P": str(tmp_path / "began")}
        for token in "first-token", "second-token":
            shop.keep(api=token)
            clock.skipped += 3600
            result, log = run_logged(fleet, scripted(fleet, script, given))
            assert result.output.strip() == "${corp:api}" and "${corp:api}" in str(log)
            assert "-token" not in str([result, log])
        change = scripted(fleet, script, given)
        shop.lose("api")
        clock.skipped += 3600
        for first in True, False:
            result = fleet.apply(change, timeout=120, first=first)
            assert result.status == Status.NOT_SENT and "${corp:api} could not" in result.summary
        assert fleet.run("N1", "1") == 1
    assert (tmp_path / "began").read_text().split() == ["first-token", "second-token"]


def test_a_request_waits_for_its_secret_and_is_never_sent_without_it(tmp_path, clock):
    shop = Shop(tmp_path, {"N1": {"address": "127.0.0.1", "vars": {"key": "Key ${corp:api}"}}})
    shop.keep(api="hunter2")
    with web_server() as server, Fleet(shop.load()) as fleet:
        server.respond = lambda got: [answer(200, got.headers["Authorization"])]
        headers = {"Authorization": fleet.node("N1").vars["key"]}
        call = Call(action="http.request", parameters={"url": server.url, "headers": headers})
        plan = fleet.plan("N1", call)
        assert fleet.apply(operation(plan, receipt=False), timeout=60).output == "Key ${corp:api}"
        shop.lose("api")
        clock.skipped += MINUTE
        assert fleet.apply(operation(plan, receipt=False), timeout=60).status == Status.NOT_SENT
        with pytest.raises(NotSent, match="could not be read") as raised:
            fleet.plan("N1", call)
        assert raised.value.transient
    assert [x.headers["Authorization"] for x in server.received] == ["Key hunter2"]


def test_a_reload_keeps_an_unchanged_store_and_replaces_a_changed_one(tmp_path):
    shop = Shop(tmp_path, {"A": {"password": "${corp:win}"}}, store=python(TOOL, cache="1h"))
    shop.keep(win="first")
    with Fleet(shop.load()) as fleet:
        held = fleet.node("A")
        for _ in range(3):
            assert held.password.reveal() == fleet.node("A").password.reveal() == "first"
            fleet.update(shop.load())
        assert shop.asked == ["win"]
        shop.set(secrets={"corp": python("print('second')")})
        edited = shop.load()
        assert held.password.reveal() == "first"
        fleet.update(edited)
        assert held == fleet.node("A") and held.password.reveal() == "second"
