"""The model's Markdown, cut into parts that Slack accepts, at the best boundaries that fit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

lazy from markdown_it import MarkdownIt
lazy from markdown_it.token import Token

from assistant.slack.rendering import inert

# For each part, with a margin under Slack's 12,000 characters, 50 blocks and 100 table rows.
MAX_SIZE = 10_000
MAX_SECTIONS = 18  # a heading, rule or table becomes a block, and so does the text after it
MAX_ROWS = 95
MAX_COLUMNS = 20
MAX_RUN = 1_500  # characters of one line that are never cut
# How bad a cut is. At a block's boundary it is as bad as the block is deep.
BETWEEN_LINES, INSIDE_A_LINE, AFTER_A_HEADING = 100, 101, 102

_MARKUP = re.compile(r"[<\[\]|*\r]|```|~~~")
_NESTING = re.compile(r"^(?:[> \t]|(?:[-*+]|\d+[.)])\s)*")


@dataclass
class Line:
    text: str
    rank: int = BETWEEN_LINES  # how bad a cut before it is
    reopen: str = ""  # what a part that begins with it begins with: a fence, or a table's head
    close: str = ""  # what a part that ends with it ends with
    section: bool = False
    table: int | None = None  # the first line of the table that it is in


def size(text: str) -> int:
    """No less than Slack can count for it, in UTF-16 and with whatever escaping may add."""
    added = 4 * sum(map(text.count, "&<>")) + text.count("]")
    return len(text.encode("utf-16-le", "replace")) // 2 + added


def render(text: str) -> list[str]:
    """Ordered parts that ping nobody and hide no link's target."""
    if not _MARKUP.search(text) and text.count("\n") < MAX_SECTIONS and size(text) <= MAX_SIZE:
        return [text] if text.strip() else []
    source = _boxed(re.sub(r"\r\n?", "\n", text).rstrip() + "\n")
    lines = [run for line in _lines(source) for run in _runs(line)]
    return [_without_hidden_links(part) for part in _parts(lines) if part.strip()]


def _boxed(source: str) -> str:
    """Puts a table that would lose cells into a code block."""
    rows = source.split("\n")
    for token, start, end in reversed(_blocks(source)):
        if token.type != "table_open":
            continue
        head = _NESTING.sub("", rows[start]) if token.level else rows[start]
        opening = rows[start].removesuffix(head)
        indent = _continued(opening)
        table = [indent + head, *rows[start + 1 : end]]
        bars = [len(re.findall(r"(?<!\\)\|", row.lstrip("> \t").rstrip()[1:-1])) for row in table]
        if max(bars) > min(bars[1], MAX_COLUMNS - 1):
            rows[start:end] = [f"{opening}~~~~", *table, f"{indent}~~~~"]
    return "\n".join(rows)


def _continued(opening: str) -> str:
    """What keeps a line inside the lists and quotations that these marks open."""
    return re.sub("[^>\t]", " ", opening)


def _lines(source: str) -> list[Line]:
    raw = source.split("\n")[:-1]
    lines = [Line(inert.code(text) + "\n") for text in raw]
    for token, start, end in _blocks(source):
        first = lines[start]
        if token.type in ("paragraph_open", "heading_open", "table_open"):
            safe = inert.prose("\n".join(raw[start:end])).split("\n")
            for line, text in zip(lines[start:end], safe, strict=True):
                line.text = f"{text}\n"
        if token.type == "fence":
            _mark_fence(token, lines[start:end])
        elif token.type == "table_open":
            _mark_table(start, lines[start:end])
        first.section |= token.type in ("heading_open", "hr", "table_open")
        if first.table in (None, start):
            first.rank = min(first.rank, token.level)
    return lines


def _mark_fence(token: Token, lines: list[Line]) -> None:
    indent = _continued(lines[0].text.partition(token.markup)[0])
    is_closed = token.content.count("\n") == len(lines) - 2
    if size(lines[0].text) <= MAX_RUN:
        for line in lines[1:]:
            line.reopen = lines[0].text
        for line in lines[: -1 if is_closed else None]:
            line.close = indent + token.markup


def _mark_table(start: int, lines: list[Line]) -> None:
    for line in lines:
        line.table = start
        line.text = re.sub(r"(?<!\\)\|[ \t]*(?=\|)", "| \u200b ", line.text)  # no cell may be empty
    if size(head := lines[0].text + lines[1].text) <= MAX_RUN:
        for line in lines[2:]:
            line.reopen = head


def _runs(line: Line) -> Iterator[Line]:
    """The line in stretches that each fit a part, ending at spaces where it has any."""
    if size(line.text) <= MAX_SIZE - 2 * MAX_RUN:
        yield line
        return
    stretch = rf".{{1,{MAX_RUN // 2}}}\s|(?:&lt;|.){{1,{MAX_RUN // 2}}}"
    first, *others = re.findall(stretch, line.text, re.DOTALL)
    yield replace(line, text=first)
    yield from (replace(line, text=text, rank=INSIDE_A_LINE, section=False) for text in others)


def _parts(lines: Sequence[Line]) -> Iterator[str]:
    start = 0
    while start < len(lines):
        end = _farthest(lines, start)
        if end < len(lines):
            end = min(range(end, start, -1), key=lambda cut: _badness(lines, cut))
        body = lines[start].reopen + "".join(line.text for line in lines[start:end])
        close = lines[end - 1].close
        yield f"{body.removesuffix(chr(10))}\n{close}" if close else body.strip("\n")
        start = end


def _badness(lines: Sequence[Line], cut: int) -> int:
    before = lines[cut - 1] if lines[cut - 1].text.strip() else lines[max(0, cut - 2)]
    return AFTER_A_HEADING if before.section and before.text[0] == "#" else lines[cut].rank


def _farthest(lines: Sequence[Line], start: int) -> int:
    used, sections, rows, table = size(lines[start].reopen), 0, 0, None
    for end in range(start, len(lines)):
        line = lines[end]
        used += size(line.text)
        sections += line.section
        rows += line.table is not None
        table = line.table if table is None else table
        fits = used + size(line.close) < MAX_SIZE and sections <= MAX_SECTIONS and rows <= MAX_ROWS
        if end > start and not (fits and line.table in (None, table)):  # one table to a message
            return end
    return len(lines)


def _without_hidden_links(part: str) -> str:
    """The parser has the last word, since a cut or odd backticks can turn code into prose."""
    if "](" not in part and "]:" not in part:
        return part
    found: dict[str, object] = {}
    tokens = _parser(inline=True).parse(part, found)
    inline = [child for token in tokens for child in token.children or ()]
    linked = any(child.type in ("link_open", "image") for child in inline)
    return inert.unlinked(part) if linked or found.get("references") else part


def _blocks(source: str) -> list[tuple[Token, int, int]]:
    tokens = _parser(inline=False).parse(source)
    return [(token, token.map[0], token.map[1]) for token in tokens if token.map]


@cache
def _parser(*, inline: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    return parser if inline else parser.disable(["inline", "reference"])
