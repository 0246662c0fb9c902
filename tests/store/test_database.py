import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from remediator.config.settings import Settings
from remediator.model.errors import UserError
from remediator.store import audit, controllers, tables
from remediator.store.connect import connect
from remediator.store.database import REVISION, revision_of

APPEND = """
import sys
from remediator.config.settings import Settings
from remediator.store import audit
from remediator.store.connect import connect
from remediator.store.database import Database

db = connect(Settings(state=sys.argv[1]))
for number in range(50):
    with db.write() as tx:
        audit.append(tx, "test", str(number))
"""


def test_the_migrations_give_the_tables_that_the_code_uses(tmp_path):
    with connect(Settings(state=tmp_path)).read() as tx:
        context = MigrationContext.configure(tx)
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, tables.metadata) == []


def test_a_newer_database_is_refused(tmp_path):
    with connect(Settings(state=tmp_path)).write() as tx:
        tx.execute(text("UPDATE alembic_version SET version_num = '999'"))
    with pytest.raises(UserError, match="newer Remediator"):
        connect(Settings(state=tmp_path))


def test_a_transaction_that_fails_stores_nothing(tmp_path):
    db = connect(Settings(state=tmp_path))
    with pytest.raises(ZeroDivisionError), db.write() as tx:
        audit.append(tx, "test", "lost")
        raise ZeroDivisionError
    with db.read() as tx:
        assert list(audit.search(tx)) == []


def test_many_can_open_a_new_state_at_once(tmp_path):
    together = threading.Barrier(4)

    def revision(settings):
        together.wait()
        with closing(connect(settings)) as db, db.read() as tx:
            return revision_of(tx)

    with ThreadPoolExecutor(4) as threads:
        for number in range(20):
            settings = Settings(state=tmp_path / str(number))
            assert list(threads.map(revision, [settings] * 4)) == [REVISION] * 4


def test_processes_that_append_at_once_keep_one_chain(tmp_path):
    db = connect(Settings(state=tmp_path))
    writers = [subprocess.Popen([sys.executable, "-c", APPEND, tmp_path]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    with db.read() as tx:
        check = audit.check(tx, Settings())
    assert (check.records, check.fault) == (150, None)


def test_remembered_leases_are_read_again_once_another_daemon_has_taken_one(tmp_path):
    db, held = connect(Settings(state=tmp_path)), {}
    for _ in range(3):
        assert controllers.renew_leases(db, "a", ["N1", "N2"], held)["N2"].epoch == 1
    controllers.renew_leases(db, "b", ["N2"])
    leases = controllers.renew_leases(db, "a", ["N1", "N2"], held)
    assert {unit: lease.epoch for unit, lease in leases.items()} == {"N1": 1, "N2": 3}


def test_leases_share_out_every_scope_and_only_a_dead_daemons_move(tmp_path):
    db, units = connect(Settings(state=tmp_path)), [f"node{number}" for number in range(90)]
    with db.write() as tx:
        for daemon in "abc":
            controllers.beat(tx, daemon, daemon=True)
    shares = {daemon: set(controllers.renew_leases(db, daemon, units)) for daemon in "abc"}
    assert sorted(unit for share in shares.values() for unit in share) == sorted(units)
    assert min(map(len, shares.values())) > 15
    with db.write() as tx:
        tx.execute(tables.controllers.update().filter_by(id="c").values(last_beat=0))
    after = {daemon: controllers.renew_leases(db, daemon, units) for daemon in "ab"}
    assert {
        s for share in after.values() for s, lease in share.items() if lease.epoch > 1
    } == shares["c"]
