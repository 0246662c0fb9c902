"""What needs more than the node's own logon is refused with the remedy."""

import pytest

from tests.actions.served import serve

pytestmark = pytest.mark.slow


def test_nt4_counters_need_credssp(tmp_path):
    with serve("5.5", tmp_path) as site:
        sample = site.sample("queue.local")
        assert sample.value is None
        assert "auth: credssp" in sample.detail


def test_exchange_2007_is_never_moved_by_the_clusters_own_tools(tmp_path):
    with serve("2007-cluster", tmp_path) as site:
        assert "auth: credssp" in site.refusal("cluster.move")
        site.lab.delegates = True
        site.lab["EXCH01"].management.replication_healthy = False
        assert "Continuous replication" in site.refusal("cluster.move")


@pytest.mark.parametrize("profile", ["2003", "2019-dag"])
def test_tracking_needs_a_second_hop(tmp_path, profile):
    with serve(profile, tmp_path, {"second_hop": None}) as site:
        assert "`second_hop`" in site.refusal("tracking.set", enabled=False)


def test_a_wrong_second_hop_password_is_tried_once_and_on_no_other_member(tmp_path):
    hop = {"username": "LAB\\exchange", "password": "not the password"}
    with serve("2019-dag", tmp_path, {"second_hop": hop}) as site:
        assert [site.sample("queue.stuck").value for _ in range(3)] == [None] * 3
        assert site.lab["EXCH01"].management.bad_passwords == 1
