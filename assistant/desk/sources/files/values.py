"""A cell or a JSON value as text, as labels, or as comments."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from assistant.desk.sources.files.export import MAX_FIELD_CHARACTERS
from assistant.errors import Problem

MAX_DEPTH = 50

_NAME_KEYS = ("login", "displayName", "name", "title", "value", "text", "email", "channel")
_JIRA_COMMENT = re.compile(r"(\d[^;\n]{4,30}\d:\d\d[^;\n]{0,8});([^;\n]{0,128});(.*)", re.DOTALL)
_NOISE = re.compile(r"\r(?=\n)|\x1b\[[\d;]*m|\0")  # colour codes come with pasted logs
NOTHING = {"", "-", "--", "---", "—", "n/a", "none", "null", "nan", "없음", "미지정", "미배정"}
NOTHING |= {"unassigned", "no agent", "no priority"}


def text(value: object, depth: int = 0) -> str:
    """An object is its name, so that nothing else in it reaches the model."""
    if isinstance(value, str):
        if len(value) > MAX_FIELD_CHARACTERS:
            raise Problem(f"a field is over the limit of {MAX_FIELD_CHARACTERS:,} characters")
        if not value.isascii():
            value = unicodedata.normalize("NFC", value).replace("\xa0", " ")
        if "\r" in value or "\x1b" in value or "\0" in value:
            value = _NOISE.sub("", value)
        return value.strip()
    if depth > MAX_DEPTH:
        raise Problem(f"a field is nested over the limit of {MAX_DEPTH} levels")
    if isinstance(value, list):
        return text(", ".join(filter(None, (text(item, depth + 1) for item in value))))
    if isinstance(value, dict):
        if value.get("type") == "doc":
            return text("".join(_document(value, depth)))
        return next((text(value[key], depth + 1) for key in _NAME_KEYS if value.get(key)), "")
    return "" if value is None else str(value).lower()


def _document(node: Any, depth: int) -> Iterator[str]:
    """The text of Jira's rich-text tree."""
    if not isinstance(node, dict) or depth > MAX_DEPTH:
        yield text(node, depth)
        return
    yield str(node.get("text", "")) or text(node.get("attrs"), depth)
    for child in node["content"] if isinstance(node.get("content"), list) else ():
        yield from _document(child, depth + 1)
    if node.get("type") in ("paragraph", "heading", "codeBlock", "hardBreak"):
        yield "\n"


def labels(value: Any, separators: str) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(filter(None, map(text, value)))
    cell = text(value)
    return (_split_again if len(cell) < 200 else _split)(cell, separators)


def _split(cell: str, separators: str) -> tuple[str, ...]:
    if cell.lower() in NOTHING:
        return ()
    if cell.startswith(("['", '["', "[]")):  # a list, as pandas or a JSON converter writes it
        cell = re.sub(r"""^\[['"]?|['"]?\]$|['"](?=,)|(?<=,) ?['"]""", "", cell)
    return tuple(filter(None, map(str.strip, re.split(separators, cell))))


_split_again = lru_cache(maxsize=4096)(_split)


@dataclass(frozen=True)
class Message:
    text: str
    author: str = ""
    date: str = ""
    public: bool = True
    attachments: int = 0


def messages(value: Any) -> list[Message]:
    if isinstance(value, dict):
        value = value.get("comments", [value])
    return [_message(item) for item in (value if isinstance(value, list) else [value]) if item]


def _message(item: Any) -> Message:
    if not isinstance(item, dict):
        jira = _JIRA_COMMENT.fullmatch(cell := text(item))
        return Message(jira[3].strip(), jira[2], jira[1]) if jira else Message(cell)

    def first(*keys: str) -> str:
        return next((text(item[key]) for key in keys if item.get(key)), "")

    # Zendesk's comments are known by their `author_id`, and are notes unless they say otherwise.
    public = item.get("public", item.get("jsdPublic", "author_id" not in item)) is True
    hidden = any(item.get(key) for key in ("private", "internal", "visibility"))
    files = item.get("attachments")
    return Message(
        first("plain_body", "body_text", "body", "text", "content", "message"),
        first("author", "user", "from", "author_id", "user_id"),
        first("created_at", "createdAt", "created", "date"),
        public and not hidden,
        len(files) if isinstance(files, list) else 0,
    )
