"""What the model is shown of a transcript. Pure functions: the transcript itself never changes."""

import json
from collections.abc import Sequence
from dataclasses import replace

from assistant.core.text import abridge, clip, digest, estimate_tokens
from assistant.core.transcript import (
    UNKNOWN,
    Attachment,
    Cut,
    Entry,
    Item,
    Message,
    Stop,
    ToolCall,
    ToolResult,
    Turn,
)

SUMMARY_JOB = 0
UNANSWERED = f"{UNKNOWN}: the question ended before this call had a result."
ENDED = "[The message above ended without an answer. Don't act on it unless you are asked again.]"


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
            shown = applied(shown, item)
        else:
            shown += [
                Entry(job, ToolResult(call, UNANSWERED, True)) for call, job in waiting.items()
            ]
            if shown and _is_left_hanging(shown[-1], job_id):
                shown.append(Entry(shown[-1].job_id, Message(ENDED)))
            shown.append(entry)
            waiting = {call.id: job_id for call in item.calls} if isinstance(item, Turn) else {}
    # Thinking may be dropped from the oldest end, but never with a gap, and never put back.
    stale = [n for n, (_, i) in enumerate(shown) if isinstance(i, Turn) and i.prefix != prefix]
    valid_from = stale[-1] + 1 if stale else 0
    return applied(shown[:valid_from], Cut("prefix")) + shown[valid_from:]


def _is_left_hanging(last: Entry, next_job: int) -> bool:
    """Stopped or failed. Unmarked, it would read as a part of the next message."""
    if last.job_id in (next_job, SUMMARY_JOB):
        return False
    if isinstance(last.item, Turn):
        return last.item.stop not in (Stop.FINISHED, Stop.CUT)
    return last.item != Message(ENDED)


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


def size(shown: Sequence[Entry]) -> int:
    """An estimate in tokens."""
    return sum(_tokens(item) for _, item in shown)


def applied(shown: Sequence[Entry], cut: Cut) -> list[Entry]:
    kept = [Entry(job, _reduced(item, cut)) for job, item in shown if job not in cut.drop_jobs]
    if cut.note:
        kept.append(Entry(cut.drop_jobs[-1], Message(cut.note)))
    return [Entry(SUMMARY_JOB, Message(cut.summary)), *kept] if cut.summary else kept


def _reduced(item: Item, cut: Cut) -> Item:
    match item:
        case Turn() if item.prefix:
            return replace(item, prefix="")
        case ToolResult() if cut.clip:
            return replace(item, text=clip(item.text, cut.clip))
        case Message():
            text = abridge(item.text, cut.clip) if cut.clip else item.text
            if gone := [file for file in item.attachments if _drops(cut, file)]:
                text += f"\n[These files can't be shown to you: {', '.join(f.name for f in gone)}]"
            kept = tuple(file for file in item.attachments if file not in gone)
            return replace(item, text=text, attachments=kept)
    return item


def _drops(cut: Cut, file: Attachment) -> bool:
    return cut.drop_attachments or (bool(cut.drop_files) and digest(file.base64) in cut.drop_files)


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
