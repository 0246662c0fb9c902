import pytest

from remediator.store.tables.watching import alert_matches, alerts
from tests.alerts_in.site import AlertSite


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with AlertSite(tmp_path_factory.mktemp("alerts")).served() as served:
        yield served


@pytest.fixture
def site(served):
    """The module's site, with no alerts."""
    with served.db.write() as tx:
        tx.execute(alert_matches.delete())
        tx.execute(alerts.delete())
    return served
