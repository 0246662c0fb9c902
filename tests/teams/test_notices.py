"""Who hears of what is about the whole site, and so may name any team's nodes."""

import pytest

from remediator.model.notices import Notice
from remediator.notify import direct, routing
from remediator.store import outbox
from tests.teams.shop import PEOPLE, Shop

TICKETS = {"servicenow": {"url": "https://127.0.0.1:1", "username": "u", "password": "p"}}
LATER = {"name": "later", "url": "json://127.0.0.1:1/later"}


def shop_of(folder, names, routes, escalate):
    shop = Shop(folder)
    shop.set(notify=routes, policy={"escalate": [{"after": "1m", "to": x} for x in escalate]})
    shop.people(**{x: PEOPLE[x] | {"notify": f"json://127.0.0.1:1/{x}"} for x in names})
    return shop


def told(shop, severity):
    with shop.db.write() as tx:
        outbox.post(tx, Notice(title="News", severity=severity))
        routing.route_new(tx, shop.site)
    routes = {x.route for x in shop.rows("deliveries", notice=max(shop.rows("notices")).seq)}
    return [x.label for x in routing.addresses(shop.site.settings) if x.id in routes]


@pytest.mark.parametrize(
    ("names", "routes", "escalate", "hearer"),
    [
        (["chief", "dba", "desk", "nobody"], [], [], "approver chief"),
        (["dba"], ["json://127.0.0.1:1/all"], [], "notify 1"),
        # Nobody else would hear of it.
        (["dba", "nobody"], [], [], "approver dba"),
        (["dba"], [TICKETS], [], "approver dba"),
        (["dba"], [LATER], [["later"]], "approver dba"),
        (["chief", "dba"], [], [["chief"]], "approver dba"),
    ],
)
def test_a_team_hears_of_the_whole_site_only_if_nobody_else_would(
    tmp_path, monkeypatch, names, routes, escalate, hearer
):
    shop = shop_of(tmp_path, names, routes, escalate)
    assert told(shop, "warning") == told(shop, "critical") == [hearer]
    # The daemon's own trouble is sent without the database.
    sent, sender = [], direct.DirectSender()
    monkeypatch.setattr(direct.Job, "start", lambda job: sent.append(job.name))
    sender.send(shop.site.settings, Notice(title="Watching WEB1 fails", severity="critical"))
    assert sent == [f"Telling {hearer}"]
