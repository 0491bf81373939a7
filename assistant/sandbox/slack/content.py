"""What Slack accepts as the content of a post."""

import json
from functools import cache
from typing import Any

lazy from markdown_it import MarkdownIt

from assistant.sandbox.serving import Json

MAX_BLOCKS = 50
MAX_MARKDOWN = 12_000
MAX_TEXT_OBJECT = 3_000
MAX_TEXT = 40_000


class SlackError(Exception):
    """Becomes `{"ok": false, "error": code}`."""


def read_text(arguments: Json) -> str:
    return str(arguments.get("text") or "")[:MAX_TEXT]


def read_blocks(arguments: Json) -> list[Json]:
    blocks = _decoded(arguments.get("blocks") or [], "invalid_blocks_format")
    if markdown := arguments.get("markdown_text"):
        if blocks or arguments.get("text"):
            raise SlackError("markdown_text_conflict")
        blocks = [{"type": "markdown", "text": markdown}]
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        raise SlackError("invalid_blocks_format")
    if not blocks and not read_text(arguments).strip():
        raise SlackError("no_text")
    if not all(map(_is_valid, blocks)):
        raise SlackError("invalid_blocks")
    if sum(len(block["text"]) for block in blocks if block["type"] == "markdown") > MAX_MARKDOWN:
        raise SlackError("msg_blocks_too_long")
    kinds = [kind for block in blocks for kind in _expanded(block)]
    if len(kinds) > MAX_BLOCKS or kinds.count("table") > 1:
        raise SlackError("invalid_blocks")
    return blocks


def read_metadata(arguments: Json) -> Json | None:
    metadata = _decoded(arguments.get("metadata") or None, "invalid_metadata_format")
    match metadata:
        case None:
            return None
        case {"event_type": str(kind), "event_payload": dict(payload)}:
            # Slack drops metadata whose type has a dot, and says nothing.
            return None if "." in kind else {"event_type": kind, "event_payload": payload}
    raise SlackError("invalid_metadata_schema")


def _decoded(value: Any, error: str) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise SlackError(error) from None


def _is_valid(block: Json) -> bool:
    match block:
        case {"type": "markdown", "text": str(text)}:
            return bool(text.strip())
        case {"type": "section" | "header", "text": {"text": str(text)}}:
            return 0 < len(text) <= (MAX_TEXT_OBJECT if block["type"] == "section" else 150)
        case {"type": "context", "elements": list(elements)}:
            sizes = [len(element.get("text", "image")) for element in elements]
            return 0 < len(sizes) <= 10 and all(0 < size <= MAX_TEXT_OBJECT for size in sizes)
        case {"type": "table", "rows": list(rows)}:
            return 0 < len(rows) <= 100 and all(0 < len(row) <= 20 for row in rows)
        case {"type": "rich_text" | "actions", "elements": [_, *_]} | {"type": "divider"}:
            return True
    return False


def _expanded(block: Json) -> list[str]:
    """Slack turns each heading, rule and table into a block, and the text between into others."""
    if block["type"] != "markdown":
        return [block["type"]]
    kinds: list[str] = []
    for token in _parser().parse(block["text"]):
        if token.level == 0 and token.nesting >= 0:
            kind = token.type.removesuffix("_open")
            if kind in ("heading", "hr", "table"):
                kinds.append(kind)
            elif kinds[-1:] != ["rich_text"]:
                kinds.append("rich_text")
    return kinds


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").disable("inline")
