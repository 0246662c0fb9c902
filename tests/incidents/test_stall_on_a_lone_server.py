import math

from tests.harness import until

RESTART, TRACKING = "service.restart", "tracking.set"


def more_readings(site, count=8):
    seen = len(site.rows("samples", probe="queue.local"))
    until(lambda: len(site.rows("samples", probe="queue.local")) > seen + count)


def test_rows_11_and_20_services_are_restarted_and_a_hopeless_case_escalates_once(lone):
    lone.unattended()
    with lone.watching() as lab:
        services = lab["EXCH01"].services
        running = services.running()
        lab.mail.stall("nothing", backlog=300, tracking_off_relieves=False)
        assert lone.outcome() == "escalated"
        more_readings(lone, 16)
    stopped = [change.name for change in lab.changes("stop", by="service manager")]
    assert (stopped[-1], sorted(stopped[:-1])) == (
        "MSExchangeSA",
        ["MSExchangeIS", "MSExchangeMTA"],
    )
    assert (services.running(), lone.applied()) == (running, [RESTART, TRACKING])
    assert (len(lone.rows("runs")), lone.rows("incidents")[0].closed_at) == (1, None)
    [told] = [notice for notice in lone.notices() if notice.startswith("Escalated")]
    for fact in ("1031", "restart-system-attendant: did not help", "cluster-failover: cannot"):
        assert fact in told


def test_row_16_a_queue_that_drains_by_itself_withdraws_the_request(lone):
    with lone.watching() as lab:
        lab.mail.stall("restart", backlog=300)
        request = lone.pending()
        lab.mail.cure()
        assert lone.outcome() == "nothing_to_do"
    assert lone.run("approve", request.id).code == 3
    assert (lone.changed(), lone.applied(), len(lone.records("approval.withdrawn"))) == ([], [], 1)


def test_an_approved_change_waits_while_the_queue_cannot_be_read(lone):
    with lone.watching() as lab:
        lab.mail.stall("restart", backlog=300)
        lone.pending()
        lab.mail.readable = False
        lone.answer("approve")
        lone.record("run.waiting")
        assert (lone.changed(), lone.rows("locks")) == ([], [])
        lab.mail.readable = True
        assert lone.outcome() == "resolved"


def test_row_17_an_unreadable_counter_stops_the_ladder(lone):
    lone.unattended()
    with lone.watching() as lab:
        lab.mail.restart_hides_counters = True
        lab.mail.stall("restart", backlog=300)
        assert lone.outcome() == "unknown"
    assert (lone.applied(), lab.mail.tracking) == ([RESTART], True)
    assert "Could not be verified" in lone.closing_notice()
    assert lone.rows("incidents")[0].closed_at is None


def test_row_19_last_weeks_events_open_nothing(lone):
    lone.lab.mail.log_blocked(ago=7 * 86400)
    lone.lab.mail.log_blocked(ago=60)
    lone.lab.mail.hold("local", backlog=300)
    with lone.watching():
        more_readings(lone)
    assert (lone.rows("events"), lone.records("incident.opened"), lone.changed()) == ([], [], [])


def test_row_21_a_counter_that_is_zeroed_and_then_sticks_is_no_cure(lone):
    lone.vars(drained_for="3s", verify_timeout="4s")
    with lone.watching() as lab:
        lab.mail.arrival_rate = 0
        lab.mail.restart_zeroes_counters_for, lab.mail.restart_sheds = 1, 0.25
        lab.mail.stall("nothing", backlog=1000)
        lone.answer("approve", RESTART)
        assert "750" in lone.record("verify.failed")["summary"]
        lone.answer("deny", TRACKING)
        assert (lone.outcome(), lab.mail.local) == ("denied", 750)


def test_row_21_a_huge_queue_that_keeps_draining_is_given_time(lone):
    lone.unattended()
    with lone.watching() as lab:
        lab.mail.drain_rate = 10_000
        lab.mail.stall("restart", backlog=80_000)
        assert lone.outcome() == "resolved"
    assert (lone.applied(), lone.records("verify.failed")) == ([RESTART], [])


def test_rows_13_and_23_the_request_stands_while_a_flat_queue_outlasts_its_events(lone):
    lone.vars(window="6s")
    with lone.watching() as lab:
        lab.mail.arrival_rate = 0
        lab.mail.hold("local", backlog=300)
        more_readings(lone)
        lab.mail.stall("restart", every=math.inf)
        request = lone.pending()
        newest_event = max(event.time for event in lone.rows("events"))
        until(lambda: max(lone.rows("samples")).time > newest_event + 7)
        assert lone.answer("approve").id == request.id
        assert (lone.outcome(), lab.mail.local) == ("resolved", 0)
