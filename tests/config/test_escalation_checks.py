"""What `check` says of `policy.escalate`."""

import pytest
import yaml

from remediator.config.check import check_site
from remediator.config.problems import SiteError

URL = "json://127.0.0.1/boss"
STAGE = {"after": "10m", "to": ["managers"]}
NODES = "nodes: {SQL01: {groups: [sql]}, WEB01: {groups: [web]}}"
SLACK = {"bot_token": "${HOME}", "app_token": "${HOME}"}


def site(boss=None, policy=None, **settings):
    usual = {
        "policy": {"escalate": [STAGE]} if policy is None else policy,
        "approvers": {"oncall": {}, "boss": {"notify": URL} if boss is None else boss},
        "contact_groups": {"managers": ["boss"]},
    }
    return {"remediator.yaml": yaml.safe_dump(usual | settings), "inventory/a.yaml": NODES}


def only_for(**keys):
    return {"overrides": [keys | {"escalate": [STAGE]}]}


@pytest.mark.parametrize(
    "written",
    [
        site(),
        site({"slack": "U0123ABCD"}, notify={"slack": "C0123ABCD"}, slack=SLACK),
        site({}, notify={"name": "managers", "url": URL}),
        site({"notify": URL, "groups": "sql"}, only_for(groups="sql")),
        site(
            {"notify": URL, "playbooks": "tracking-stall"}, only_for(playbooks="cluster-failover")
        ),
        site(policy={"approval_timeout": "5m"} | only_for(groups="sql", approval_timeout="1h")),
    ],
)
def test_a_stage_that_asks_someone_passes(files, written):
    assert files.errors(written) == []
    assert check_site(files.settings).warnings == []


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (site(contact_groups={"manager": "boss"}), "named `managers`; did you mean `manager`?"),
        (site(contact_groups={"managers": ["bos"]}), "no approver is named `bos`"),
        (site(contact_groups={"managers": []}), "`managers` is empty"),
        (site(contact_groups={"managers": "boss", "boss": "boss"}), "is named `boss` too"),
        (site(policy={"escalate": [{"after": 10, "to": "boss"}]}), "give a unit"),
        (site(policy={"escalate": [{"after": "1m", "to": []}]}), "`to`"),
    ],
)
def test_a_wrong_name_is_refused_on_loading(files, written, cause):
    with pytest.raises(SiteError) as refused:
        files.load(written)
    assert cause in str(refused.value)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (site({"os_user": "boss"}), "give them a `notify` address"),
        (site({"slack": "U0123ABCD"}, notify=URL), "give them a `notify` address"),
        (site({"notify": URL, "may": ["view"]}), "their `may` has no `approve`"),
        (site({"notify": URL, "max_risk": "low"}), "such a plan needs no approval"),
        (site({"notify": URL, "groups": "web"}, only_for(groups="sql")), "their `groups`"),
        (
            site(
                {"notify": URL, "playbooks": "cluster-failover"},
                only_for(playbooks="tracking-stall"),
            ),
            "their `playbooks`",
        ),
        (site(policy={"approval_timeout": "10m", "escalate": [STAGE]}), "after 10m never comes"),
        (site(policy=only_for(groups="sql", approval_timeout="5m")), "expires after 5m"),
    ],
)
def test_a_stage_that_would_ask_nobody_fails_check_but_still_loads(files, written, cause):
    [error] = files.errors(written)
    assert cause in error and error.startswith("remediator.yaml:")
    assert files.load(written)


def test_an_override_that_cuts_a_stage_off_is_a_warning(files):
    policy = {"escalate": [STAGE], "overrides": [{"groups": "sql", "approval_timeout": "5m"}]}
    assert files.errors(site(policy=policy)) == []
    [warning] = check_site(files.settings).warnings
    assert "where this override applies, the stage after 10m never comes" in str(warning)
