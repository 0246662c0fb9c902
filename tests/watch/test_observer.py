"""A `verify` that listens for silence."""

import time

from remediator.engine.observer import Observer

from remediator.engine.run import Controller
from remediator.ladder.spec import spec_for
from tests.harness import until

QUIET = {"verify": {"no_event": {"source": "App", "id": 1}, "for": "500ms", "timeout": "1h"}}


def test_silence_counts_only_from_when_the_log_could_first_be_read(open_lab, watching):
    lab, fleet = open_lab("windows")
    site, server = watching.site(lab.inventory(), QUIET), lab["EXCH01"]
    node = site.inventory.node("EXCH01")
    spec = spec_for(site, site.playbook("test-0"), node, id="r-1", kind="manual")
    observer, began = Observer(Controller("here", site, watching.db, fleet), spec), time.time()

    def holds():
        observer.look()
        return observer.verifier.holds(time.time())

    server.endpoint.down()
    assert not holds()
    until(lambda: time.time() > began + 2)
    server.events.write("Application", "App", 1)
    server.endpoint.up()
    fleet.skew("EXCH01")  # It answers again.
    until(lambda: time.time() > observer._events_due)
    assert not holds()
    until(holds)
