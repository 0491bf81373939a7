"""A message as server-sent events."""

import json
from collections.abc import Iterator

from assistant.sandbox.model.replies import Reply
from assistant.sandbox.serving import Json


def encode(message: Json, reply: Reply) -> bytes:
    events = list(_events(message))
    if reply.cut or reply.reset or reply.error:
        # Each block comes in two halves, so this leaves the last one half sent.
        events = events[: -4 if message["content"] else -2]
    if reply.error:
        events.append({"type": "error", "error": {"type": reply.error, "message": "Interrupted"}})
    return "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in events).encode()


def _events(message: Json) -> Iterator[Json]:
    usage = message["usage"]
    opening = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        empty, deltas = _parts(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def _parts(block: Json) -> tuple[Json, list[Json]]:
    """What a block starts as, and the deltas that fill it."""
    match block["type"]:
        case "text":
            return {"text": ""}, _halves("text_delta", "text", block["text"])
        case "tool_use":
            arguments = json.dumps(block["input"])
            return {"input": {}}, _halves("input_json_delta", "partial_json", arguments)
        case "thinking":
            return {"thinking": "", "signature": ""}, [
                {"type": "thinking_delta", "thinking": block["thinking"]},
                {"type": "signature_delta", "signature": block["signature"]},
            ]
    return {}, []


def _halves(kind: str, key: str, text: str) -> list[Json]:
    middle = len(text) // 2
    return [{"type": kind, key: half} for half in (text[:middle], text[middle:])]
