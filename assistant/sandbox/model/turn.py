"""The question that a request is about, and what its tools have given so far."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from assistant.sandbox.model.prompt import blocks_of
from assistant.sandbox.serving import Json

# The line that stands between the quoted context and the question itself.
AUTHOR_LINE = re.compile(r"^\[From ([^,\n]*),.*\]$", re.MULTILINE)


@dataclass(frozen=True)
class Result:
    tool: str
    data: Any  # JSON, or else the text
    failed: bool


@dataclass
class Turn:
    question: str = ""
    author: str = ""
    results: list[Result] = field(default_factory=list)
    subject: str = ""  # the request that an earlier question in this conversation was about


def current_turn(request: Json) -> Turn:
    turn, subject = Turn(), ""
    tools: dict[str, str] = {}
    for message in request["messages"]:
        for block in blocks_of(message["content"]):
            if block["type"] == "tool_use":
                tools[block["id"]] = block["name"]
                subject = block["input"].get("item_id", subject)
            elif block["type"] == "tool_result":
                turn.results.append(_result(tools[block["tool_use_id"]], block))
            elif block["type"] == "text" and message["role"] == "user":
                *context, question = AUTHOR_LINE.split(block["text"])
                turn = Turn(question.strip(), context[-1] if context else "", subject=subject)
    return turn


def _result(tool: str, block: Json) -> Result:
    data = "".join(part.get("text", "") for part in blocks_of(block.get("content")))
    with suppress(ValueError):
        data = json.loads(data)
    return Result(tool, data, bool(block.get("is_error")))
