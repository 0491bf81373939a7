"""Builds a Messages API body. Each call makes a new one, and the same history the same bytes."""

from typing import Any

from assistant.core.model import Request
from assistant.core.transcript import Item, Message, ToolResult, Turn

type Block = dict[str, Any]

CACHED = {"cache_control": {"type": "ephemeral"}}
THINKING = ("thinking", "redacted_thinking")


def body(request: Request) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "model": request.model,
        "max_tokens": request.max_tokens,
        "stream": True,
    }
    if request.tools:
        # Tools stay mounted when they are forbidden, or the thinking so far would be void.
        fields["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in request.tools
        ]
        if not request.may_call:
            fields["tool_choice"] = {"type": "none"}
    if request.instructions.strip():
        fields["system"] = [{"type": "text", "text": request.instructions, **CACHED}]
    if request.output_schema:
        schema = {"type": "json_schema", "schema": request.output_schema}
        fields["output_config"] = {"format": schema}
    return fields | {"messages": _messages(request)}


def _messages(request: Request) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    for item in request.history:
        role, blocks = "assistant" if isinstance(item, Turn) else "user", _blocks(item)
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": blocks})
    last = messages[-1]["content"]
    last[-1] = last[-1] | CACHED
    return messages


def _blocks(item: Item) -> list[Block]:
    match item:
        case Turn():
            return [block for block in item.blocks if item.prefix or block["type"] not in THINKING]
        case ToolResult():
            result = {"type": "tool_result", "tool_use_id": item.call_id, "content": item.text}
            return [result | {"is_error": True} if item.is_error else result]
        case Message():
            files: list[Block] = [
                {
                    "type": "document" if file.media_type == "application/pdf" else "image",
                    "source": {
                        "type": "base64",
                        "media_type": file.media_type,
                        "data": file.base64,
                    },
                }
                for file in item.attachments
            ]
            return [*files, {"type": "text", "text": item.text}]
    return []
