"""Puts the model's answer and the limits that we detected together."""

from assistant.core.text import clean
from assistant.review.material import Material
from assistant.review.reading import Result
from assistant.review.reading.prompt import MAX_DESCRIPTION, MAX_LISTED
from assistant.review.report import Finding, Judged, Report
from assistant.review.report.answer import Answer, Verdict

MAX_FINDINGS = 50
NO_ANSWER = Answer(summary="", findings=[], uncertainties=[], previous=[])


def conclude(material: Material, result: Result, last_id: int) -> Report:
    """Findings are numbered on from `last_id`, so an id means one thing in a pull request."""
    answer, earlier, selection = result.answer or NO_ANSWER, material.earlier, material.selection
    gravest = sorted(answer.findings, key=lambda finding: finding.severity)[:MAX_FINDINGS]
    findings = [
        Finding(f"F{number}", **finding.model_dump())
        for number, finding in enumerate(gravest, last_id + 1)
    ]
    limits = [*material.limits, *result.limits]
    if earlier:
        limits.insert(0, f"Only the changes since {earlier.head[:12]} were read.")
    if len(material.pull.body or "") > MAX_DESCRIPTION:
        limits.append(
            f"Only the first {MAX_DESCRIPTION:,} characters of the description were read."
        )
    if len(material.checks.found) > MAX_LISTED:
        limits.append(f"Only {MAX_LISTED} of CI's results were read.")
    if len(answer.findings) > MAX_FINDINGS:
        limits.append(
            f"Only the gravest {MAX_FINDINGS} of {len(answer.findings)} findings are given."
        )
    is_full = result.answer and not limits and selection.whole == material.files_total
    judged = earlier.open_findings if earlier and result.answer else []
    return Report(
        head=material.pull.head.sha,
        base=material.pull.base.sha,
        merge_base=material.merge_base,
        since=earlier.head if earlier else "",
        failure=str(result.reason),
        coverage="full" if is_full else "partial",
        files_read=selection.whole if result.answer else 0,
        files_total=material.files_total,
        unread={clean(path): why for path, why in selection.unread.items()},
        limits=limits,
        rules=list(material.rules.texts),
        checks=[(clean(check.name), check.state) for check in material.checks.found],
        checks_unavailable=material.checks.unavailable,
        model=result.model,
        usd=result.usd,
        tokens=result.tokens,
        last_id=last_id + len(findings),
        summary=answer.summary,
        findings=findings,
        earlier=[Judged(finding, _verdict(answer, finding.id)) for finding in judged],
        uncertainties=answer.uncertainties,
    )


def _verdict(answer: Answer, finding_id: str) -> Verdict:
    """Silence and contradiction resolve nothing."""
    given = {judgement.verdict for judgement in answer.previous if judgement.id == finding_id}
    return given.pop() if len(given) == 1 else "uncertain"
