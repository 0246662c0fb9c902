"""A `verify` that listens for silence."""

import time

from remediator.engine.controller import Controller
from remediator.engine.measurement import Measurement, verify_of
from remediator.ladder.specs import spec_for
from remediator.store.calls import NodeCall
from tests.harness import until

QUIET = {"verify": {"no_event": {"source": "App", "id": 1}, "for": "500ms", "timeout": "1h"}}


def test_silence_counts_only_from_when_the_log_could_first_be_read(open_lab, watching):
    lab, fleet = open_lab("windows")
    site, server = watching.site(lab.inventory(), QUIET), lab["EXCH01"]
    node = site.inventory.node("EXCH01")
    spec = spec_for(site, site.playbook("test-0"), node, id="r-1", kind="manual")
    controller, began = Controller("here", site, watching.db, fleet), time.time()
    measurement = Measurement(verify_of(spec), site.catalogue, began)

    def holds():
        call = NodeCall("c-1", spec.id, 1, "read", 0, measurement.call_now(time.time()))
        reading = controller.make_call(call)
        measurement.feed(reading)
        return measurement.verifier.holds(reading.began)

    server.endpoint.down()
    assert not holds()
    until(lambda: time.time() > began + 2)
    server.events.write("Application", "App", 1)
    server.endpoint.up()
    fleet.skew("EXCH01")  # It answers again.
    assert not holds()
    until(holds)
