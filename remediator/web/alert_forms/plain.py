"""Our own form, for a script or for a monitoring system that can send any JSON."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from remediator.model.alerts import Alert
from remediator.model.text import one_line, suggestion
from remediator.web.alert_forms import common
from remediator.web.alert_forms.common import Annotations, Delivery, Form, Labels, Name, Time


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


class PlainAlert(Form):
    """One alert. The keys may be in any case."""

    name: Name = Field(description="What a playbook's trigger matches, such as `ServiceDown`.")
    host: Name | None = Field(None, description="The node. It becomes the label `host`.")
    status: Annotated[Literal["firing", "resolved"], BeforeValidator(_lower)] = "firing"
    labels: Labels = {}
    annotations: Annotations = {}
    id: Name | None = Field(
        None, description="Equal whenever the same fault is meant. By default, the name and labels."
    )
    started_at: Time = None
    resolved_at: Time = None

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """An unknown key is refused, or `"state": "resolved"` would start a fix."""
        if not isinstance(given, dict):
            return given
        keys = {key.lower(): value for key, value in given.items()}
        if len(keys) < len(given):
            raise ValueError("two keys differ only in case")
        for key in keys:
            if key not in cls.model_fields:
                advice = suggestion(key, cls.model_fields) or "; put your own keys under `labels`"
                raise ValueError(f"there is no key `{one_line(key, 60)}`{advice}")
        return keys

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        if self.resolved_at and self.status != "resolved":
            raise ValueError("it has `resolved_at`, so its `status` must be `resolved`")
        if self.host and self.labels.get("host", self.host) != self.host:
            raise ValueError("`host` and the label `host` differ")
        return self

    def as_alert(self) -> Alert:
        labels = self.labels | ({"host": self.host} if self.host else {})
        return Alert(
            source="plain",
            id=self.id or common.id_of(self.name, labels),
            name=self.name,
            started_at=common.seconds(self.started_at),
            resolved=self.status == "resolved",
            resolved_at=common.seconds(self.resolved_at),
            labels=labels,
            annotations=self.annotations,
        )


def read(document: Any) -> Delivery:
    if isinstance(document, dict) and "alerts" in document:
        raise common.Unreadable(
            "Send one alert or a list of them. Alertmanager and Grafana send to"
            " /api/v1/alerts/alertmanager."
        )
    return common.read_each(PlainAlert, document if isinstance(document, list) else [document])
