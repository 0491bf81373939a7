"""Text as it is compared and searched. Both databases get the same words from here."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from assistant.core.text import clean

# Korean glues particles to its words, and Chinese and Japanese have no spaces at all. So these
# letters are indexed in overlapping pairs, and a word is found anywhere within a longer one.
_GLUED = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3"
_WORD = re.compile(f"[{_GLUED}]+|[^\\W_{_GLUED}]+")
_IS_GLUED = re.compile(f"[{_GLUED}]").match
_ACCENTS = re.compile("[\u0300-\u036f]+")
# Lowers ASCII letters, blanks the rest of ASCII, and leaves the bytes of other characters alone.
_ROUGH = bytes(b if b > 127 or chr(b).isalnum() else ord(" ") for b in range(256)).lower()


@dataclass(frozen=True)
class Phrase:
    """Indexed words that must follow each other."""

    words: tuple[str, ...]
    is_prefix: bool = False  # whether the last one may go on


def fold(text: str) -> str:
    """Without differences of case, accent, width or spacing."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", clean(text)).casefold())
    return " ".join(unicodedata.normalize("NFC", bare).split())


def words(text: str) -> list[str]:
    return _rough(text).split() if text.isascii() else _WORD.findall(fold(text))


def is_glued(word: str) -> bool:
    return bool(_IS_GLUED(word))


def indexed(text: str) -> str:
    """The words to index, with spaces between them."""
    rough = _rough(text)  # all that ASCII needs, and many times faster than the rest
    if rough.isascii():
        return rough
    return " ".join([part if part.isascii() else _refined(part) for part in rough.split()])


def phrases(query: str) -> list[Phrase]:
    """One for each quotation and each other run of non-spaces, so `a-b` is "a" and then "b"."""
    found = []
    for term in re.findall(r'"[^"]+"|\S+', query):
        if parts := indexed(term).split():
            last = words(term)[-1]
            if is_glued(last) and len(last) > 1:
                parts.pop()  # the lone last letter would demand that the word ends here
            found.append(Phrase(tuple(parts), is_glued(last) and len(last) == 1))
    return list(dict.fromkeys(found))


def _rough(text: str) -> str:
    return text.encode(errors="replace").translate(_ROUGH).decode()


@lru_cache(20_000)
def _refined(part: str) -> str:
    return " ".join(_pairs(word) if is_glued(word) else word for word in words(part))


def _pairs(word: str) -> str:
    return " ".join([word[i : i + 2] for i in range(len(word))])
