"""Keeps the model's text from acting in Slack: no pings, and no link behind a label.

No line is added or removed.
"""

import re
import unicodedata

_SPAN = r"(?P<span>(?<!`)(?P<ticks>`+)(?!`).{1,2000}?(?<!`)(?P=ticks)(?!`))"
_LINKS = re.compile(
    rf"{_SPAN}"
    r"|\[(?P<same>https?://[^\s\[\]]+)\]\((?P=same)\)"
    r"|!?\[(?P<label>[^\[\]]*)\]\((?=<?(?:\w+:|/|www\.))"
    r"|<(?P<bare>(?:https?://|mailto:)[^\s<>|]+)>",
    re.DOTALL,
)
_BOLD = re.compile(rf"{_SPAN}|\*\*(?P<bold>[^\s*](?:[^*\n]*[^\s*])?)\*\*", re.DOTALL)
_LIVE = re.compile(rf"{_SPAN}|\\\\|(?P<angle>\\?<)|(?P<link>\][(:])", re.DOTALL)


def code(text: str) -> str:
    """Escapes only what Slack would act on, because an entity may show as it is in code."""
    return re.sub(r"<(?=[!@#]|[^\s<>|]+\|)", "&lt;", text)


def prose(text: str) -> str:
    text = _BOLD.sub(_bold, _LINKS.sub(_spelled_out, text))
    return code(_LIVE.sub(_defused, text))


def unlinked(text: str) -> str:
    """Without these two pairs Markdown has no labelled link."""
    return text.replace("](", "] (").replace("]:", "] :")


def _spelled_out(found: re.Match[str]) -> str:
    if found["label"] is not None:
        return f"{found['label']} ("
    return found["span"] or found["same"] or found["bare"]


def _defused(found: re.Match[str]) -> str:
    return "&lt;" if found["angle"] else unlinked(found[0]) if found["link"] else found[0]


def _bold(found: re.Match[str]) -> str:
    """In `**50%**입니다` the stars close nothing, until a zero-width space precedes them."""
    if not (inner := found["bold"]):
        return found[0]

    def spacer(inside: str, outside: str) -> str:
        return "\u200b" if outside.isalnum() and unicodedata.category(inside)[0] in "PS" else ""

    start, end = found.span()
    before, after = found.string[start - 1 : start], found.string[end : end + 1]
    return f"**{spacer(inner[0], before)}{inner}{spacer(inner[-1], after)}**"
