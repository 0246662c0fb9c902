"""The shapes of the JSON about alerts, for the OpenAPI description."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from remediator.operator_commands.alerts import Standing


class StoredAlert(BaseModel):
    """One time that an alert fired, and what has become of it."""

    number: int
    id: str = Field(description="Equal in every delivery about the same fault.")
    name: str
    status: Literal["firing", "resolved"]
    node: str | None
    standing: Standing
    why: str = Field(description="The standing as a sentence.")
    incidents: list[str]
    playbooks: list[str] = Field(description="The playbooks whose triggers take the alert.")
    labels: dict[str, str]
    annotations: dict[str, str]
    source: Literal["alertmanager", "zabbix", "plain"]
    sender: str = Field(description="The name of the token that first sent it.")
    started_at: datetime
    resolved_at: datetime | None
    resolved_because: str | None = Field(description="Set if it ended without a recovery.")
    last_heard: datetime
    deliveries: int


class StoredAlerts(BaseModel):
    items: list[StoredAlert]
    next: str | None


class AcceptedAlert(BaseModel):
    id: str
    standing: Standing


class Accepted(BaseModel):
    """The answer to a sender. What it counts as stored has been committed."""

    stored: int
    alerts: list[AcceptedAlert]
    refused: list[str] = Field(description="Why each of the other alerts cannot be read.")


def request_body(form: Any) -> dict[str, Any]:
    """Describes a body that its route reads itself, so that FastAPI knows nothing of it."""
    schema = TypeAdapter(form).json_schema()
    parts = schema.pop("$defs", {})

    def in_place(value: Any) -> Any:
        if isinstance(value, dict) and "$ref" in value:
            return in_place(parts[value["$ref"].rpartition("/")[2]])
        if isinstance(value, dict):
            return {key: in_place(item) for key, item in value.items()}
        return [in_place(item) for item in value] if isinstance(value, list) else value

    content = {"application/json": {"schema": in_place(schema)}}
    return {"requestBody": {"required": True, "content": content}}
