"""What changed between two versions of a draft, word by word."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

FINEST = 400  # words in a changed passage; comparing takes the square of it


def changes(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Runs of text, each marked "same", "del" or "ins"."""
    for before, after in _aligned(_sentences(old), _sentences(new)):
        words = _words(before), _words(after)
        small = before != after and max(map(len, words)) <= FINEST
        for was, now in _aligned(*words) if small else [(before, after)]:
            runs = [("same", now)] if was == now else [("del", was), ("ins", now)]
            yield from ((mark, text) for mark, text in runs if text)


def _aligned(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[str, str]]:
    for _, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        yield "".join(old[a:b]), "".join(new[c:d])


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=\n)|(?<=[.!?] )", text)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+ ?|\W", text)
