import pytest

from tests.paging.support import Desk
from tests.postgres import postgres_server


@pytest.mark.system
def test_two_controllers_on_postgresql_keep_one_page_and_one_ticket(tmp_path, pager, snow, hook):
    with postgres_server() as server:
        routes = [pager.route, snow.route(), hook.route()]
        desk = Desk(tmp_path, database=server.new_database(), notify=routes)
        approval = desk.incident()
        desk.tell("Down", severity="warning", topic="node:EXCH01", node="EXCH01")
        with desk.dispatcher(), desk.dispatcher():
            desk.settled()
            desk.finish(approval, "resolved")
            desk.tell("Up", topic="node:EXCH01", ends_topic=True)
        desk.flush()
        desk.db.close()
    assert pager.statuses == ["resolved", "resolved"]
    assert [(x["state"], len(x["notes"])) for x in snow.tickets] == [("6", 4)]
    assert hook.types.count("incident.closed") == 1
