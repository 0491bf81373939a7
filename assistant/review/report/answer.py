"""The model's final turn, which alone is parsed."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Severity = Literal["P0", "P1", "P2", "P3"]
Verdict = Literal["resolved", "still_present", "uncertain"]


def _strict(schema: dict[str, Any]) -> None:
    schema["additionalProperties"] = False  # as the API demands


class _Part(BaseModel):
    model_config = ConfigDict(json_schema_extra=_strict)


class NewFinding(_Part):
    path: str
    line: int
    severity: Severity
    title: str
    body: str


class Judgement(_Part):
    id: str
    verdict: Verdict


class Answer(_Part):
    summary: str
    findings: list[NewFinding]
    uncertainties: list[str]
    previous: list[Judgement]


SCHEMA = Answer.model_json_schema()
