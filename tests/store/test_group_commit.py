"""Small writes from many threads share a transaction, and each still has its own outcome."""

import threading

import pytest
from sqlalchemy import event

from remediator.common.threads import in_background
from remediator.config.settings import Settings
from remediator.store import audit, database
from remediator.store.connect import connect
from remediator.store.database import StoreError
from tests.harness import PATIENCE, until


def append(text):
    def work(tx):
        audit.append(tx, "test", text)
        return text.upper()

    return work


def stored(db):
    with db.read() as tx:
        return sorted(record["summary"] for record in audit.search(tx))


def together(db, *writes):
    """Each write's future, once all of them have queued behind another one's commit."""
    held, go = threading.Event(), threading.Event()
    first = in_background(lambda: db.write_in_group(lambda _: (held.set(), go.wait(PATIENCE))))
    assert held.wait(PATIENCE)
    futures = [in_background(write) for write in writes]
    until(lambda: len(db._group._waiting) == len(writes))
    go.set()
    first.result(PATIENCE)
    return futures


def test_writes_that_came_during_a_commit_share_the_next(tmp_path):
    db, commits = connect(Settings(state=tmp_path)), []
    event.listen(db.engine, "commit", commits.append)
    futures = together(db, *(lambda x=x: db.write_in_group(append(x)) for x in "abc"))
    assert [future.result(PATIENCE) for future in futures] == ["A", "B", "C"]
    assert (stored(db), len(commits)) == (["a", "b", "c"], 2)


def test_one_that_fails_or_is_fenced_out_stores_nothing_and_costs_the_others_nothing(tmp_path):
    db = connect(Settings(state=tmp_path))
    fenced, broken, whole = together(
        db,
        lambda: db.fenced(lambda _: {}["lease"]).write_in_group(append("fenced")),
        lambda: db.write_in_group(lambda tx: append("broken")(tx) / 2),
        lambda: db.write_in_group(append("whole")),
    )
    assert isinstance(fenced.exception(PATIENCE), KeyError)
    assert isinstance(broken.exception(PATIENCE), TypeError)
    assert (whole.result(PATIENCE), stored(db)) == ("WHOLE", ["whole"])


@pytest.mark.system
def test_writers_take_few_connections_to_postgresql_and_give_up_in_time(
    postgres, tmp_path, monkeypatch
):
    settings = Settings(state=tmp_path, database=postgres.new_database())
    db, other = connect(settings), connect(settings)

    def write():
        with db.write() as tx:
            audit.append(tx, "test", "queued")

    with other.write():
        queued = [in_background(write) for _ in range(20)]
        until(lambda: len(db._writers._cond._waiters) == 20 - database.MOST_WRITERS)
        until(lambda: db.engine.pool.checkedout() == database.MOST_WRITERS)
        monkeypatch.setattr(database, "WRITERS_WAIT", 0.05)
        with pytest.raises(StoreError, match="other writes have not ended in time"):
            write()
        assert db.engine.pool.checkedout() == database.MOST_WRITERS
    assert [future.exception(PATIENCE) for future in queued] == [None] * 20
