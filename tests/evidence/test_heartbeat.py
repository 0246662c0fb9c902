import threading
from contextlib import suppress

import pytest

from remediator.daemon import heartbeat
from remediator.daemon.daemon import Daemon
from remediator.model.secrets import Secret
from remediator.store.database import StoreError
from tests.evidence.receivers import web_server
from tests.harness import free_port, until


@pytest.fixture
def monitor(site):
    with web_server() as server:
        site.set(heartbeat={"url": f"http://127.0.0.1:{server.port}/ping", "every": "1ms"})
        yield server


def test_the_daemon_keeps_calling_and_logs_a_failure_once(site, monitor, caplog):
    monitor.status = 503
    with site.daemon():
        until(lambda: len(monitor.heard) >= 3)
    assert {path for path, _ in monitor.heard} == {"/ping"}
    assert caplog.text.count("it answered HTTP 503") == 1


def test_a_daemon_that_cannot_work_makes_no_call(site, monitor):
    controller = Daemon(site.config).controller
    beat = heartbeat.Heartbeat(controller)

    def calls(*, after_a_round):
        before = len(monitor.heard)
        if after_a_round:
            beat.round_ended()
        with suppress(StoreError):
            beat.call_if_due(threading.Event())
        return len(monitor.heard) - before

    assert [calls(after_a_round=x) for x in (False, True, False)] == [0, 1, 0]
    with site.db.write() as tx:
        tx.exec_driver_sql(
            "CREATE TRIGGER full BEFORE UPDATE ON controllers BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
    assert calls(after_a_round=True) == 0
    with site.db.write() as tx:
        tx.exec_driver_sql("DROP TRIGGER full")
    assert calls(after_a_round=True) == 1
    site.set(heartbeat=site.settings["heartbeat"] | {"every": "1h"})
    controller.site = Daemon(site.config).controller.site
    assert calls(after_a_round=True) == 0


def test_each_failure_is_put_in_words_that_leave_out_the_url(monitor):
    for url, cause in {
        f"http://127.0.0.1:{free_port()}/token": "the connection failed",
        f"https://127.0.0.1:{monitor.port}/token": "TLS failed, or its certificate is not trusted",
        "token": "it is not a whole http:// or https:// URL",
        "${NO_HEARTBEAT}": "the environment variable NO_HEARTBEAT is not set",
    }.items():
        assert heartbeat.call(Secret(url)) == cause
