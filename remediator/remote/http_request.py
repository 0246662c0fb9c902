"""The action `http.request`, which the controller plans and sends itself."""

from remediator.config.site import Site
from remediator.model.plans import Call, Operation, Plan, Result


def plan(site: Site, node: str, call: Call) -> Plan:
    raise NotImplementedError


def send(site: Site, operation: Operation, timeout: float) -> Result:
    raise NotImplementedError
