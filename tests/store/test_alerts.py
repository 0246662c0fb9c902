"""Alerts on a real PostgreSQL, where some controllers receive what another acts on."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from remediator.model.grant import Grant
from remediator.operator_commands.alerts import receive
from remediator.store import retention
from remediator.store.connect import connect
from tests.watch.test_alerts import Shop, firing, resolved


@pytest.mark.system
def test_deliveries_that_race_to_other_controllers_make_one_incident(postgres, tmp_path):
    shop = Shop(tmp_path, database=postgres.new_database())

    def deliver(start):
        with closing(connect(shop.loaded.settings)) as db:
            db.sources.clock = lambda: shop.now
            return receive(db, shop.loaded, "twin", None, [firing(start, note="\0\ud800")])[
                0
            ].effect

    with closing(shop.db), ThreadPoolExecutor(4) as threads:
        assert shop.watch() == 0
        assert sorted(threads.map(deliver, [0, 0, 5, 5])) == ["new", "repeat", "repeat", "repeat"]
        assert shop.watch() == 1
        [shown] = shop.listed(grant=Grant(nodes=frozenset({"WEB01"})))
        assert (shown.standing, shown.stored.deliveries) == ("incident", 4)
        shop.receive(resolved(0, 30))
        assert len(shop.site.records("alert.resolved")) == 1
        shop.close_all()
        assert retention.prune_alerts(shop.db, shop.now + 7200, shop.now + 7200) == 1
