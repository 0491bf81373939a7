"""Text as it is compared and searched. Both databases get the same words from here."""

import re
import unicodedata
from dataclasses import dataclass

from assistant.core.text import clean

# Korean glues particles to its words, and Chinese and Japanese have no spaces at all. So these
# letters are indexed in overlapping pairs, and a word is found anywhere within a longer one.
_GLUED = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3"
_WORD = re.compile(f"[{_GLUED}]+|[^\\W_{_GLUED}]+")
_IS_GLUED = re.compile(f"[{_GLUED}]").match
_ACCENTS = re.compile("[\u0300-\u036f]+")
_ASCII_WORDS = bytes(ord(c.lower() if c.isalnum() else " ") for c in map(chr, range(128))) * 2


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
    return _WORD.findall(fold(text))


def is_glued(word: str) -> bool:
    return bool(_IS_GLUED(word))


def indexed(text: str) -> str:
    """The words to index, with spaces between them."""
    if text.isascii():  # the same words, many times faster
        return text.encode().translate(_ASCII_WORDS).decode()
    return " ".join([_pairs(word) if _IS_GLUED(word) else word for word in words(text)])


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


def _pairs(word: str) -> str:
    return " ".join([word[i : i + 2] for i in range(len(word))])
