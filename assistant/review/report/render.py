"""A report as the body and the inline comments of one GitHub review."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from assistant.core.text import digest
from assistant.github.posts import Comment
from assistant.review.material import diff
from assistant.review.reasons import Reason, in_words
from assistant.review.report import Finding, Report
from assistant.review.report.markdown import block, code, inline

# For the body and the comments together, which a resend joins. The marker needs the rest.
MAX_CHARACTERS = 57_000
OPENING = (
    "**This is a static review by a model. It ran nothing, so it is neither a test result nor"
    " leave to merge.**"
)


@dataclass(frozen=True)
class Rendered:
    body: str
    comments: tuple[Comment, ...]
    fingerprints: tuple[str, ...]


def render(report: Report, patches: Mapping[str, str], commented: Collection[str]) -> Rendered:
    """`commented` holds the fingerprints of our earlier inline comments on the pull request."""
    anchored, fingerprints = [], []
    lines = {
        path: diff.commentable(patches.get(path, ""))
        for path in {finding.path for finding in report.findings}
    }
    for finding in report.findings:
        if (text := lines[finding.path].get(finding.line)) is not None:
            # The model words a finding anew each time, and lines move: either sign is a repeat.
            signs = [digest(finding.path, s.strip().lower())[:10] for s in (text, finding.title)]
            if not any(sign in commented for sign in signs):
                anchored.append(finding)
                fingerprints += signs
    page = _Page(report, anchored, width=8_000, listed=3_000)
    while page.size > MAX_CHARACTERS:
        page = page.shorter()
    return Rendered(page.body, page.comments, tuple(fingerprints))


@dataclass(frozen=True)
class _Page:
    report: Report
    anchored: Sequence[Finding]
    width: int  # characters of any one text
    listed: int  # items of any one list

    def shorter(self) -> _Page:
        """Lists of paths give way before the findings' words do."""
        if self.listed > 50 or self.width <= 20:
            return replace(self, listed=self.listed // 2)
        return replace(self, width=self.width // 2)

    @property
    def size(self) -> int:
        return len(self.body) + sum(len(comment.body) + 2 for comment in self.comments)

    @property
    def comments(self) -> tuple[Comment, ...]:
        return tuple(Comment(f.path, f.line, self._in_full(f)) for f in self.anchored)

    @property
    def body(self) -> str:
        return "\n\n".join(filter(None, chain(self._result(), self._coverage())))

    def _result(self) -> Iterator[str]:
        report = self.report
        yield OPENING
        since = f", the changes since {report.since}" if report.since else ""
        yield f"Commit {report.head}{since}. Coverage: **{report.coverage}**."
        if report.failure == Reason.NOTHING_TO_READ:
            yield f"Nothing was reviewed, because {in_words(report.failure)}."
            return
        if report.failure:
            yield "### Review incomplete"
            yield (
                f"There is no result, because {in_words(report.failure)}. This says nothing about"
                " the code. It is not tried again unless an operator asks."
            )
            return
        yield block(self._clip(report.summary))
        yield "### Findings"
        if not report.findings:
            yield f"No {'new ' if report.since else ''}findings in what was read."
        for finding in report.findings:
            is_inline = finding in self.anchored
            yield f"{self._heading(finding)} (see inline)" if is_inline else self._in_full(finding)
        if report.earlier:
            yield "### Earlier findings"
            yield self._list(
                [f"{code(e.verdict)}: {self._heading(e.finding)}" for e in report.earlier]
            )
        if report.uncertainties:
            yield "### Uncertainties"
            yield self._list([inline(self._clip(text)) for text in report.uncertainties])

    def _coverage(self) -> Iterator[str]:
        report = self.report
        yield "### Coverage"
        yield f"Reviewed {report.files_read} of {report.files_total} files."
        by_reason = defaultdict(list)
        for path, why in report.unread.items():
            by_reason[why].append(code(self._clip(path)))
        unread = [f"Not read ({why}): {self._some(paths)}" for why, paths in by_reason.items()]
        limits = self._list([inline(self._clip(limit)) for limit in report.limits])
        yield "\n".join(filter(None, [*(f"- {line}" for line in unread), limits]))
        rules = self._some([code(self._clip(path)) for path in report.rules])
        yield f"Rules at {report.base[:12]}: {rules or 'no REVIEW.md'}."
        yield self._ci()
        model = f", {code(report.model)}" if report.model else ""
        yield f"Estimated cost: ${report.usd:.3f} ({report.tokens:,} tokens{model})."

    def _ci(self) -> str:
        report, sentences = self.report, []
        if report.checks:
            states = [f"{code(self._clip(name))}: {code(state)}" for name, state in report.checks]
            sentences.append(
                f"CI reports {self._some(states)}. Which commit it tested is not known."
            )
        if report.checks_unavailable:
            sentences.append(
                f"CI unavailable: no access to {' or '.join(report.checks_unavailable)}."
            )
        return " ".join(sentences) or "CI has reported nothing."

    def _heading(self, finding: Finding) -> str:
        place = code(f"{self._clip(finding.path)}:{finding.line}")
        return (
            f"**{finding.id} {finding.severity}** {inline(self._clip(finding.title))}, at {place}"
        )

    def _in_full(self, finding: Finding) -> str:
        return f"{self._heading(finding)}\n\n{block(self._clip(finding.body))}".rstrip()

    def _list(self, items: list[str]) -> str:
        return "\n".join(f"- {item}" for item in self._first(items))

    def _some(self, items: list[str]) -> str:
        return ", ".join(self._first(items))

    def _first(self, items: list[str]) -> list[str]:
        more = len(items) - self.listed
        return [*items[: self.listed], f"and {more:,} more"] if more > 0 else items

    def _clip(self, text: str) -> str:
        return text if len(text) <= self.width else f"{text[: self.width]}…"
