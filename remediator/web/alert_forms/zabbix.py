"""What the script in `packaging/zabbix/media-type.yaml` sends."""

from collections import defaultdict
from typing import Any, Literal

from pydantic import BaseModel, Field

from remediator.model.alerts import Alert
from remediator.model.text import clip
from remediator.web.alert_forms import common
from remediator.web.alert_forms.common import Delivery, Form, Name, Text, Time

# By number, because an administrator can rename the severities.
SEVERITIES = ("not classified", "information", "warning", "average", "high", "disaster")


class ZabbixTag(BaseModel):
    tag: Text
    value: Text = ""


class ZabbixProblem(Form):
    """A problem as it stands. Its updates and its recovery are sent with the same `event_id`."""

    event_id: Name
    event_name: Name
    event_value: Literal[0, 1] = Field(description="1 for a problem, and 0 once it has recovered.")
    event_nseverity: int | None = Field(None, ge=0, lt=len(SEVERITIES))
    event_tags: list[ZabbixTag] = Field([], max_length=common.MOST_LABELS)
    event_opdata: str | None = None
    trigger_id: Text = ""
    host: Text | None = None
    host_address: Text | None = None
    started_at: Time = None
    resolved_at: Time = None
    closed_by_hand: bool = False

    def as_alert(self) -> Alert:
        resolved = self.event_value == 0
        opdata = clip(self.event_opdata or "", common.LONGEST_TEXT)
        return Alert(
            source="zabbix",
            # Two Zabbix servers count their events alike, but hardly for the same trigger.
            id=f"{self.trigger_id}/{self.event_id}",
            name=self.event_name,
            started_at=common.seconds(self.started_at),
            resolved=resolved,
            resolved_at=common.seconds(self.resolved_at) if resolved else None,
            labels=self._labels(),
            annotations={"opdata": opdata} if opdata else {},
            resolved_because="a person closed it in Zabbix"
            if resolved and self.closed_by_hand
            else "",
        )

    def _labels(self) -> dict[str, str]:
        tags: dict[str, set[str]] = defaultdict(set)
        for each in self.event_tags:
            tags[each.tag].add(each.value)
        severity = None if self.event_nseverity is None else SEVERITIES[self.event_nseverity]
        own = {"host": self.host, "address": self.host_address, "severity": severity}
        labels = {name: ", ".join(sorted(values)) for name, values in tags.items()}
        return labels | {name: value for name, value in own.items() if value}


def read(document: Any) -> Delivery:
    return common.read_each(ZabbixProblem, [document])
