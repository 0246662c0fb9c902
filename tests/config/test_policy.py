from remediator.config.inventory import Node
from remediator.config.policy import Policy, Terms

NODE = Node(name="N", address="n")


def test_an_override_that_names_a_rung_tightens_its_ladder_and_loosens_nothing():
    overrides = [
        {"playbooks": ["move"], "unattended": "none", "quorum": {"high": 3, "low": 1}},
        {"playbooks": ["restart"], "unattended": "high"},
        {"playbooks": ["ladder"], "unattended": "medium"},
    ]
    policy = Policy.model_validate({"quorum": {"low": 2}, "overrides": overrides})

    def terms(playbook, rung):
        found = policy.terms_of_rung(playbook, rung, NODE)
        return found.unattended, found.quorum

    assert terms("ladder", "move") == ("none", {"high": 3, "low": 2})
    assert terms("ladder", "restart") == terms("ladder", "other") == ("medium", {"low": 2})
    assert terms("restart", "restart") == ("high", {"low": 2})


def test_every_key_of_the_terms_tightens_a_rung_also_through_a_ladder_between():
    tight = {"mode": "off", "unattended": "none", "approval_timeout": "1m"}
    tight |= {"quorum": {"high": 2}, "self_approval": False, "dry_run_reads": False}
    tight |= {"escalate": [{"after": "30s", "to": ["managers"]}]}
    assert tight.keys() == Terms.model_fields.keys()
    policy = Policy.model_validate({"mode": "act", "overrides": [{"playbooks": "inner"} | tight]})
    assert policy.terms_of_rung("ladder", "inner", NODE) == Terms(**tight)
    assert policy.terms_of_rung("ladder", "move", NODE, ["inner"]) == Terms(**tight)
    loose = Policy.model_validate(tight | {"overrides": [{"playbooks": "inner", "mode": "act"}]})
    assert loose.terms_of_rung("ladder", "inner", NODE) == Terms(**tight)
