"""A review's result: the model's answer, and what we know of its limits."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter

from assistant.review.report.answer import Severity, Verdict


@dataclass(frozen=True)
class Finding:
    id: str
    path: str
    line: int
    severity: Severity
    title: str
    body: str


@dataclass(frozen=True)
class Judged:
    finding: Finding  # of an earlier review
    verdict: Verdict


@dataclass(frozen=True)
class Report:
    head: str
    base: str
    merge_base: str
    since: str  # the head of the review that this one builds on
    failure: str  # why there is no answer
    coverage: str
    files_read: int
    files_total: int
    unread: dict[str, str]
    limits: list[str]
    rules: list[str]
    checks: list[tuple[str, str]]
    checks_unavailable: list[str]
    model: str
    usd: float
    tokens: int
    last_id: int
    summary: str = ""
    findings: list[Finding] = field(default_factory=list)
    earlier: list[Judged] = field(default_factory=list)
    uncertainties: list[str] = field(default_factory=list)

    @property
    def open_findings(self) -> list[Finding]:
        return [old.finding for old in self.earlier if old.verdict != "resolved"] + self.findings

    def to_json(self) -> str:
        return _REPORT.dump_json(self).decode()

    @staticmethod
    def from_json(text: str) -> Report:
        return _REPORT.validate_json(text)


_REPORT = TypeAdapter(Report)
