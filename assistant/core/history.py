"""What the model is shown of a transcript. Pure functions: the transcript itself never changes."""

import json
from collections.abc import Sequence
from dataclasses import replace

from assistant.core.text import clip, estimate_tokens
from assistant.core.transcript import Cut, Entry, Item, Message, ToolCall, ToolResult, Turn

SUMMARY_JOB = 0
SUMMARY_CHARACTERS = 6_000
UNANSWERED = "Outcome unknown: the question ended before this call had a result."


def visible(entries: Sequence[Entry], prefix: str) -> list[Entry]:
    """The entries with cuts applied and a result for every call.

    A turn keeps its `prefix` only while its thinking is valid, that is, while everything before it
    is still as it was then.
    """
    shown: list[Entry] = []
    waiting: dict[str, int] = {}
    for entry in entries:
        job_id, item = entry
        if isinstance(item, ToolResult):
            if waiting.pop(item.call_id, None) is not None:
                shown.append(entry)
        elif isinstance(item, Cut):
            waiting = {call: job for call, job in waiting.items() if job not in item.drop_jobs}
            shown = _cut(shown, item)
        else:
            shown += [
                Entry(job, ToolResult(call, UNANSWERED, True)) for call, job in waiting.items()
            ]
            shown.append(entry)
            waiting = {call.id: job_id for call in item.calls} if isinstance(item, Turn) else {}
    # Thinking may be dropped from the oldest end, but never with a gap, and never put back.
    stale = [n for n, (_, i) in enumerate(shown) if isinstance(i, Turn) and i.prefix != prefix]
    valid_from = stale[-1] + 1 if stale else 0
    return _cut(shown[:valid_from], Cut("prefix")) + shown[valid_from:]


def open_calls(items: Sequence[Item]) -> list[ToolCall]:
    """The calls of the last turn that have no result yet."""
    answered = set()
    for item in reversed(items):
        if isinstance(item, ToolResult):
            answered.add(item.call_id)
        elif isinstance(item, Turn):
            return [call for call in item.calls if call.id not in answered]
    return []


def prompt_tokens(shown: Sequence[Entry], preamble: int) -> int:
    """The last real usage, plus an estimate of what has been added since."""
    added = 0
    for _, item in reversed(shown):
        if isinstance(item, Turn) and item.prefix and item.usage.prompt_tokens:
            return item.usage.total_tokens + added
        added += _tokens(item)
    return preamble + added


def shorten(shown: Sequence[Entry], job_id: int) -> Cut:
    """Halves the history: by whole earlier questions, which keeps tool pairs, or by clipping."""
    excess = sum(_tokens(item) for _, item in shown) // 2
    dropped: dict[int, None] = {}
    for earlier, item in shown:
        if earlier == job_id or (excess <= 0 and earlier not in dropped):
            break
        dropped[earlier] = None
        excess -= _tokens(item)
    summary = _summary([entry for entry in shown if entry.job_id in dropped])
    if excess <= 0:
        return Cut("too long", tuple(dropped), summary)
    longest = max(len(item.text) for _, item in shown if isinstance(item, Message | ToolResult))
    return Cut("too long", tuple(dropped), summary, max(longest // 3, 1_000), drop_attachments=True)


def _summary(dropped: Sequence[Entry]) -> str:
    lines = []
    for job_id, item in dropped:
        if isinstance(item, Message) and job_id == SUMMARY_JOB:
            lines.append(item.text.partition("\n")[2])
        elif isinstance(item, Message | Turn) and item.text:
            speaker = "Asked" if isinstance(item, Message) else "You said"
            lines.append(f"{speaker}: {item.text[:300]!r}")
    if not lines:
        return ""
    heading = "[Earlier messages were left out for length. The latest of them began like this:]"
    return heading + "\n" + "\n".join(lines)[-SUMMARY_CHARACTERS:]


def _cut(shown: Sequence[Entry], cut: Cut) -> list[Entry]:
    kept = [Entry(job, _reduced(item, cut)) for job, item in shown if job not in cut.drop_jobs]
    return [Entry(SUMMARY_JOB, Message(cut.summary)), *kept] if cut.summary else kept


def _reduced(item: Item, cut: Cut) -> Item:
    if isinstance(item, Turn):
        return replace(item, prefix="") if item.prefix else item
    if cut.clip and isinstance(item, Message | ToolResult):
        item = replace(item, text=clip(item.text, cut.clip))
    if cut.drop_attachments and isinstance(item, Message) and item.attachments:
        names = ", ".join(attachment.name for attachment in item.attachments)
        text = f"{item.text}\n[These files can't be shown to you: {names}]"
        return replace(item, text=text, attachments=())
    return item


def _tokens(item: Item) -> int:
    match item:
        case Message():
            return estimate_tokens(item.text) + sum(file.tokens for file in item.attachments)
        case Turn():
            arguments = json.dumps([call.arguments for call in item.calls], ensure_ascii=False)
            return estimate_tokens(item.text + arguments)
        case ToolResult():
            return estimate_tokens(item.text)
    return 0
