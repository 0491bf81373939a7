"""Puts a streamed reply together. Only a stream that reaches `message_stop` counts."""

import json
from collections import defaultdict
from collections.abc import AsyncIterable
from typing import Any

from assistant.core.budget import Usage
from assistant.core.effects import Ambiguous, Failed
from assistant.core.text import clean
from assistant.core.transcript import Stop, ToolCall, Turn
from assistant.model.request import Block

# The field of each kind of delta that carries the next piece.
PIECES = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}
STOPS = {
    "end_turn": Stop.FINISHED,
    "stop_sequence": Stop.FINISHED,
    "tool_use": Stop.TOOLS,
    "max_tokens": Stop.CUT,
    "pause_turn": Stop.PAUSED,
    "refusal": Stop.DECLINED,
    "model_context_window_exceeded": Stop.OVERFLOW,
}


async def collect(events: AsyncIterable[Any], model: str) -> Turn:
    """Works on plain JSON: the SDK's typed events cost more than all the rest of a question."""
    blocks: dict[int, Block] = {}
    pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    usage: dict[str, Any] = {}
    stop_reason, finished = "", False
    try:
        async for event in events:  # to the end, so that the connection can be used again
            match event["type"]:
                case "content_block_delta" if field := PIECES.get(event["delta"]["type"]):
                    pieces[event["index"], field].append(event["delta"][field])
                case "content_block_start":
                    blocks[event["index"]] = event["content_block"]
                case "message_start":
                    usage = event["message"].get("usage") or {}
                case "message_delta":
                    stop_reason = event["delta"].get("stop_reason") or stop_reason
                    counts = event.get("usage") or {}
                    usage |= {name: n for name, n in counts.items() if n is not None}
                case "message_stop":
                    finished = True
    except Exception:
        if not finished:  # else the answer is whole, and asking again would pay twice
            raise
    if not finished:
        raise Failed(Ambiguous("stream_cut"))
    for (index, field), parts in pieces.items():
        blocks[index][field] = clean((blocks[index].get(field) or "") + "".join(parts))
    return _turn(model, STOPS.get(stop_reason, Stop.UNUSABLE), list(blocks.values()), _usage(usage))


def _turn(model: str, stop: Stop, blocks: list[Block], usage: Usage) -> Turn:
    text = "".join(block["text"] for block in blocks if block["type"] == "text").strip()
    uses = [block for block in blocks if block["type"] == "tool_use"]
    if stop is Stop.TOOLS and not uses:
        stop = Stop.FINISHED
    if stop in (Stop.FINISHED, Stop.CUT, Stop.PAUSED) and uses:
        stop = Stop.UNUSABLE  # such a call may be cut, so it must neither run nor stay unanswered
    if stop in (Stop.FINISHED, Stop.CUT) and not text:
        stop = Stop.EMPTY
    if stop not in (Stop.FINISHED, Stop.CUT, Stop.TOOLS, Stop.PAUSED):
        return Turn(model, stop, usage=usage)
    try:
        kept = tuple(_parsed(b) for b in blocks if b["type"] != "text" or b["text"].strip())
    except ValueError, RecursionError:
        return Turn(model, Stop.UNUSABLE, usage=usage)
    calls = tuple(ToolCall(b["id"], b["name"], b["input"]) for b in kept if b["type"] == "tool_use")
    if len({call.id for call in calls}) < len(calls):
        return Turn(model, Stop.UNUSABLE, usage=usage)
    return Turn(model, stop, text, calls, kept, usage)


def _parsed(block: Block) -> Block:
    if source := block.pop("partial_json", ""):
        block["input"] = _cleaned(json.loads(source))
    if not isinstance(block.get("input", {}), dict):
        raise ValueError("A tool's input must be an object.")
    return block


def _cleaned(value: Any, depth: int = 0) -> Any:
    if depth > 50:
        raise ValueError("A tool's input is nested too deeply.")
    match value:
        case str():
            return clean(value)
        case list():
            return [_cleaned(item, depth + 1) for item in value]
        case dict():
            return {clean(name): _cleaned(item, depth + 1) for name, item in value.items()}
    return value


def _usage(counts: dict[str, Any]) -> Usage:
    return Usage(
        counts.get("input_tokens") or 0,
        counts.get("output_tokens") or 0,
        counts.get("cache_read_input_tokens") or 0,
        counts.get("cache_creation_input_tokens") or 0,
    )
