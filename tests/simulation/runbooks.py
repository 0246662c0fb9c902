"""The playbooks with blocks, loops, waits, reboots and cleanups, and what each is meant to do.

Each call names itself in `step`, so that a node can count it without asking the engine.
"""

from typing import NamedTuple

import yaml

from remediator.model.plans import REBOOT

FILLS = 3
"""The budget of `fill`. `deploy` needs two, and also reads with it."""
WAIT = 6

PLAYBOOKS = yaml.safe_load("""
deploy:
  steps:
    - {id: look, action: fill, read_only: true, with: {step: look}}
    - action: put
      with: {step: a}
      timeout: 20s
      rollback:
        - {action: put, with: {step: un-a}, timeout: 20s}
        - {action: put, with: {step: un-a again}, timeout: 20s}
    - when: steps.look.value
      steps:
        - action: fill
          for_each: [b, c]
          with: {step: "{{ item }}"}
          timeout: 20s
          rollback: {action: put, with: {step: "un-{{ item }}"}, timeout: 20s}
  on_failure: rollback
  finally: [{action: put, with: {step: tidy}, timeout: 20s}]
patch:
  vars: {other: N2}
  probes: {warm: {script: warm, every: 4s}}
  steps:
    - {action: put, node: "{{ other }}", with: {step: drain}, timeout: 20s}
    - {action: node.reboot, timeout: 40s}
    - wait_until: {probe: warm, above: 0, timeout: 16s, every: 4s}
    - {action: put, node: "{{ other }}", with: {step: undrain}, timeout: 20s}
  on_failure: [{action: put, node: "{{ other }}", with: {step: alert}, timeout: 20s}]
mend:
  trigger: {event: {source: Sim, id: 4}}
  per: "{{ event.params[0] }}"
  steps:
    - {id: look, action: fill, read_only: true, with: {step: look}}
    - {action: stage, with: {job: "{{ incident.key }}"}, timeout: 20s}
    - wait: 6s
    - action: put
      node: "{{ steps.look.value }}"
      with: {step: there}
      timeout: 20s
      rollback: {action: put, with: {step: un-there}, timeout: 20s}
    - {action: put, with: {step: here}, timeout: 20s}
  on_failure: rollback
  finally:
    - {action: put, for_each: [tidy, sweep], with: {step: "{{ item }}"}, timeout: 20s}
roll:
  steps:
    - id: first
      action: put
      with: {step: a}
      risk: high
      timeout: 20s
      rollback: {action: put, with: {step: un-a}, timeout: 20s}
    - {action: put, when: steps.first.changed, with: {step: rests}, timeout: 20s}
  on_failure: rollback
  finally: [{action: put, with: {step: tidy}, risk: medium, timeout: 20s}]
""")
# What some sites add to the ladder `stall`, and to its step `bounce`.
LADDER_CLEANUP = {
    "on_failure": "rollback",
    "finally": [{"action": "put", "with": {"step": "tidy"}, "timeout": "20s"}],
}
UNBOUNCE = {"action": "put", "with": {"step": "un-bounce"}, "timeout": "20s"}
RISKS = {"put": "low", "fill": "low", "stage": "low", "unstage": "low", REBOOT: "high"}
PEER = {"N1": "N2", "N2": "N1", "C1": "N1", "C2": "N1"}
"""What a `read_only` step finds on each node."""


class Meant(NamedTuple):
    """What a playbook's author expects, written apart from the playbook."""

    steps: dict[str, tuple[str, ...]]
    """In order, each with the calls that put it back."""
    on_failure: tuple[str, ...] = ()
    final: tuple[str, ...] = ()

    def put_back_by(self, call):
        return next((step for step, calls in self.steps.items() if call in calls), None)

    def follows_failure(self, call):
        return call in self.on_failure or bool(self.put_back_by(call))


MEANT = {
    "deploy": Meant({"a": ("un-a", "un-a again"), "b": ("un-b",), "c": ("un-c",)}, (), ("tidy",)),
    "patch": Meant({"drain": (), REBOOT: (), "undrain": ()}, ("alert",)),
    "mend": Meant(
        {"stage": ("unstage",), "there": ("un-there",), "here": ()}, (), ("tidy", "sweep")
    ),
    "roll": Meant({"a": ("un-a",), "rests": ()}, (), ("tidy",)),
}
LADDER = Meant(
    {"flush": (), "bounce": ("un-bounce",), "cluster.move": (), "switch": ("un-switch",)},
    final=("tidy",),
)
RESTS_ON_A_RESULT = ("b", "c", "there", "rests")


def step_of(call):
    if call.action == "switch" and call.parameters["on"]:
        return "un-switch"
    return call.parameters.get("step", call.action)
