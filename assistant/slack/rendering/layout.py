"""A reply as pieces, the pieces as messages, and a message as Slack's blocks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import quote

from assistant.core import outbox
from assistant.core.inbox import Job
from assistant.slack.markup import escaped
from assistant.slack.posts import Json
from assistant.slack.rendering import markdown
from assistant.slack.threads import SLACK
from assistant.store import Transaction

GAP = "\n\n"
MAX_NOTE = 2_000
REPLY = "reply"  # names the first part of whatever ends a job: its answer, or a notice


class Style(StrEnum):
    MARKDOWN = "markdown"
    NOTE = "note"  # small print, which only the code can write
    VERBATIM = "verbatim"
    LINK = "link"


class Piece(NamedTuple):
    style: Style
    text: str


def enqueue(
    tx: Transaction, job: Job, address: Mapping[str, str], parts: Sequence[list[Piece]], name: str
) -> None:
    """A delivery's text is what people read. Its layout says where each piece of it ends."""
    for number, part in enumerate(parts, 1):
        layout = " ".join(f"{style}:{len(text)}" for style, text in part)
        text = GAP.join(piece.text for piece in part)
        label = name if number == 1 else f"{name} {number}"
        outbox.enqueue(tx, job, SLACK, {**address, "layout": layout}, text, label)


def paginate(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """Makes the pieces safe, and packs them into messages that Slack accepts."""
    parts: list[list[Piece]] = []
    for piece in pieces:
        for number, fitted in enumerate(_fitted(piece)):
            if parts and not number and _has_room(parts[-1], fitted):
                parts[-1].append(fitted)
            elif fitted.style is Style.VERBATIM:
                parts.append([parts[-1].pop(), fitted])  # a draft stays with its heading
            else:
                parts.append([fitted])
    return [part for part in parts if part]


def _fitted(piece: Piece) -> Iterator[Piece]:
    style, text = piece
    if style is Style.MARKDOWN:
        yield from (Piece(style, part) for part in markdown.render(text))
    elif style is Style.LINK:
        if text.startswith(("https://", "http://")) and len(text) < MAX_NOTE // 5:
            yield Piece(style, quote(text, safe="%/:?#[]@!$&'()*+,;="))
    elif text.strip():
        yield Piece(style, text[:MAX_NOTE] if style is Style.NOTE else text)


def _has_room(part: list[Piece], piece: Piece) -> bool:
    # The Markdown of one message leaves room for this many pieces, and a plain copy for this size.
    return len(part) < 12 and sum(markdown.size(text) for _, text in [*part, piece]) < 20_000


def pieces_of(text: str, layout: str) -> Iterator[Piece]:
    for span in layout.split():
        style, length = span.split(":")
        yield Piece(Style(style), text[: int(length)])
        text = text[int(length) + len(GAP) :]


def block(piece: Piece) -> Json:
    if piece.style is Style.MARKDOWN:
        return {"type": "markdown", "text": piece.text}
    if piece.style is Style.LINK:
        link = {"type": "mrkdwn", "text": f"<{escaped(piece.text)}>", "verbatim": True}
        return {"type": "context", "elements": [link]}
    # Rich text is never parsed. Even so, no one element holds anything that looks like a ping.
    runs = [{"type": "text", "text": run} for run in re.split(r"(?<=<)(?=[!@#])", piece.text)]
    if piece.style is Style.VERBATIM:
        boxed = {"type": "rich_text_preformatted", "elements": runs}
        return {"type": "rich_text", "elements": [boxed]}
    note = {"type": "plain_text", "text": piece.text.replace("<", "‹"), "emoji": False}
    return {"type": "context", "elements": [note]}
