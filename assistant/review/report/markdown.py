"""Other people's text in a GitHub comment. It mentions nobody, and links and embeds nothing.

Code is taken out and put back between delimiters of our own, and all the rest is escaped, so how
GitHub parses the result never depends on the text.
"""

import re

_BREAK = "\u200b"  # invisible, and enough to keep GitHub from making a link
_FENCE = re.compile(r"^ {0,3}(`{3,})[^`\n]*\n(.*?)\n {0,3}\1`* *$", re.MULTILINE | re.DOTALL)
_CODE = re.compile(r"(?<!`)`([^`]+)`(?!`)|(https?://[^\s`<>()\[\]]*[\w/])")
_SPECIAL = re.compile(r"[\\`*_\[\]<>&|~$]")
_OPENS_BLOCK = re.compile(r"^(?=[#=:+]|-(?! \w))")
_LINKS = re.compile(r"@(?=\S)|#(?=\d)|:(?=//)|www(?=\.)|GH-(?=\d)", re.IGNORECASE)


def code(text: str) -> str:
    text = " ".join(text.split()) or "?"
    ticks = _more_ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def inline(text: str) -> str:
    """On one line, with its code spans kept."""
    text, parts, end = " ".join(text.split()), [], 0
    for span in _CODE.finditer(text):
        # Two spans that touch would read as one with a longer delimiter.
        parts += [
            _escaped(text[end : span.start()]) or (" " if end else ""),
            code(span[1] or span[2]),
        ]
        end = span.end()
    return _OPENS_BLOCK.sub(r"\\", "".join([*parts, _escaped(text[end:])]))


def block(text: str) -> str:
    """With its paragraphs, code spans and fenced code kept."""
    pieces = _FENCE.split("\n".join(text.splitlines()))
    parts = []
    for prose, fenced in zip(pieces[::3], [*pieces[2::3], None], strict=True):
        parts.append("\n".join(map(inline, prose.strip().split("\n"))))
        if fenced is not None:  # without its language, which could make a diagram or a suggestion
            fence = _more_ticks(fenced, 3)
            parts.append(f"{fence}\n{fenced}\n{fence}")
    return "\n\n".join(filter(None, parts))


def _escaped(text: str) -> str:
    return _LINKS.sub(rf"\g<0>{_BREAK}", _SPECIAL.sub(r"\\\g<0>", text))


def _more_ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
