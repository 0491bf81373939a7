"""The requests that the Claude API refuses."""

from collections.abc import Iterator

from assistant.sandbox.model.prompt import THINKING, Prompt, blocks_of
from assistant.sandbox.serving import Json

MAX_BREAKPOINTS = 4
MAX_OUTPUT_TOKENS = 128_000
IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")


def objections(prompt: Prompt, context_window: int) -> Iterator[str]:
    request = prompt.request
    yield from _to_options(request)
    yield from _to_turns(request["messages"])
    for position in prompt.positions:
        yield from (f"{position.path}: {fault}" for fault in _to_block(position.block))
    if (marks := len(prompt.breakpoints)) > MAX_BREAKPOINTS:
        yield f"A maximum of 4 blocks with cache_control may be provided. Found {marks}."
    if thought := prompt.badly_signed():
        yield f"{thought.path}: Invalid `signature` in `thinking` block"
    if prompt.tokens > context_window:
        yield f"prompt is too long: {prompt.tokens} tokens > {context_window} maximum"


def _to_options(request: Json) -> Iterator[str]:
    for option in ("temperature", "top_p", "top_k"):
        if option in request:
            yield f"{option}: Extra inputs are not permitted"
    if not 0 < request.get("max_tokens", 1) <= MAX_OUTPUT_TOKENS:
        yield f"max_tokens: must be between 1 and {MAX_OUTPUT_TOKENS}"
    if (kind := request.get("thinking", {}).get("type")) in ("enabled", "disabled"):
        yield f"thinking.type: `{kind}` is not supported for this model"
    if (kind := request.get("tool_choice", {}).get("type")) in ("any", "tool"):
        yield f"tool_choice: `{kind}` is not supported for this model"
    names = [tool["name"] for tool in request.get("tools") or []]
    if len(set(names)) < len(names):
        yield "tools: Tool names must be unique."


def _to_turns(messages: list[Json]) -> Iterator[str]:
    if messages[-1]["role"] != "user":
        yield "This model does not support prefill. The conversation must end with a user message."
    open_calls: list[str] = []
    seen: set[str] = set()
    for index, message in enumerate(messages):
        blocks = blocks_of(message["content"])
        if not blocks:
            yield f"messages.{index}: all messages must have non-empty content"
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        leading = [block.get("tool_use_id") for block in blocks[: len(results)]]
        if missing := [call for call in open_calls if call not in leading]:
            yield (
                f"messages.{index - 1}: `tool_use` ids were found without `tool_result` blocks "
                f"immediately after: {', '.join(missing)}"
            )
        if sorted(results) != sorted(open_calls):
            yield f"messages.{index}: unexpected `tool_use_id` found in `tool_result` blocks"
        open_calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if seen.intersection(open_calls):
            yield f"messages.{index}: `tool_use` ids must be unique"
        seen.update(open_calls)


def _to_block(block: Json) -> Iterator[str]:
    match block:
        case {"type": "text", "text": str(text)} if not text.strip():
            yield "text content blocks must contain non-whitespace text"
        case {"type": kind, "cache_control": dict()} if kind in THINKING:
            yield "cache_control cannot be set on thinking blocks"
        case {"type": "image", "source": {"media_type": kind}} if kind not in IMAGE_TYPES:
            yield f"media_type must be one of {', '.join(IMAGE_TYPES)}"
        case {"type": "tool_result", "is_error": True} if not block.get("content"):
            yield "content cannot be empty if `is_error` is true"
        case {"type": "tool_result", "content": list(inner)}:
            yield from (fault for part in inner for fault in _to_block(part))
