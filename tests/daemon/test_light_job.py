"""Jobs that have a thread only while they take a step."""

import threading
from contextlib import ExitStack

import pytest

from remediator.common import background, light_job
from remediator.common.background import Supervisor
from remediator.common.light_job import LightJob
from remediator.common.threads import in_background
from tests.harness import PATIENCE, until


@pytest.fixture
def start():
    with ExitStack() as stack:

        def start(step, supervisor=None, queue=None):
            job = LightJob(supervisor or Supervisor(), "Test", step, stopping=threading.Event())
            job.queue = queue
            stack.callback(job.stop)
            return job.start()

        yield start


def test_jobs_that_wait_need_no_thread_each_and_step_again_when_woken(start):
    steps, before = [], threading.active_count()
    jobs = [start(lambda x=x: steps.append(x) or 3600) for x in range(500)]
    until(lambda: len(steps) == 500)
    assert threading.active_count() < before + 250
    jobs[7].woken.set()
    until(lambda: steps[500:] == [7])


def test_steps_that_hang_hold_up_no_other_job(start, monkeypatch):
    monkeypatch.setattr(light_job, "BLOCKED", 0.01)
    go, done = threading.Event(), threading.Event()
    for _ in range(light_job.PLACES + 1):
        start(lambda: go.wait(2 * PATIENCE) and None)
    start(done.set)
    assert done.wait(PATIENCE)
    go.set()


def test_only_so_many_openings_are_under_way_in_each_queue(start, monkeypatch):
    monkeypatch.setattr(light_job, "SLOW_OPENING", 3600)
    opened, other = set(), threading.Event()
    count = light_job.OPENINGS + 2
    jobs = [start(lambda x=x: opened.add(x) or 3600, queue="retry") for x in range(count)]
    until(lambda: len(opened) >= light_job.OPENINGS)
    start(other.set, queue="first try")
    assert other.wait(PATIENCE)
    assert len(opened) == light_job.OPENINGS
    jobs[0].woken.set()
    until(lambda: len(opened) == light_job.OPENINGS + 1)


def test_a_step_that_fails_is_reported_and_tried_again(start, monkeypatch):
    monkeypatch.setattr(background, "FIRST_WAIT", 0.01)
    monkeypatch.setattr(background, "KEEPS_FAILING", 0)
    supervisor, pauses = Supervisor(), []
    start(lambda: pauses[0], supervisor)
    until(lambda: supervisor.failing() == {"Test": "IndexError"})
    pauses.append(3600)
    until(lambda: not supervisor.jobs)


def test_stopping_waits_for_the_step_under_way_and_no_other_begins(start):
    steps, go = [], threading.Event()

    def step():
        steps.append("began")
        go.wait(PATIENCE)
        steps.append("ended")
        return 0

    job = start(step)
    until(lambda: steps)
    stopped = in_background(lambda: job.stop() or list(steps))
    assert job.stopping.wait(PATIENCE)
    go.set()
    assert stopped.result(PATIENCE) == ["began", "ended"]
    until(lambda: not job.is_alive)
    assert steps == ["began", "ended"]
