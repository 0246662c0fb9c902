from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.postgres import postgres_server
from tests.teams.shop import Shop

pytestmark = pytest.mark.system


def test_two_controllers_hold_the_teams_and_make_one_run_for_one_key(tmp_path):
    with postgres_server() as server:
        url = server.new_database()
        one, other = (Shop(tmp_path / name, database=url) for name in ("one", "other"))
        with one.served(), other.served():
            own, _ = one.ask(node="SQL1"), one.ask(node="WEB1")
            rollout, _ = one.begin("bounce", "SQL1", "SQL2"), one.begin("bounce", "SQL1", "WEB1")
            headers, browser = one.token(operator="dba").headers, one.signed_in("dba")
            listed = other.client(**headers).get("/api/v1/runs").json()["items"]
            assert [run["id"] for run in listed] == [rollout.id, own.run]
            for path in ("/", "/audit", "/approvals", "/incidents", f"/approvals/{own.id}"):
                assert "SQL1" in (text := browser.get(path).text) and "WEB1" not in text

            def start(shop):
                tool = shop.client(**headers, **{"Idempotency-Key": "k"})
                return tool.post("/api/v1/runs", json={"playbook": "bounce", "node": "SQL2"})

            with ThreadPoolExecutor(8) as pool:
                ids = {answer.json()["id"] for answer in pool.map(start, [one, other] * 4)}
            assert [row.id for row in one.rows("runs", actor="dba")] == list(ids)
