"""Text as the runtime stores it."""

import hashlib
import json
import re

# What Excel and Notepad write. Rarer encodings would only take short files away from these.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-32"),
    *("cp949", "cp932", "gb18030", "cp1251", "cp1252"),
)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def clean(text: str) -> str:
    """Replaces NUL and lone surrogates, which databases and the model's API refuse."""
    return _UNSTORABLE.sub("\ufffd", text)


def clip(text: str, limit: int) -> str:
    """Keeps the first `limit` characters, and says so when there were more."""
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[Cut: only the first {limit:,} of {len(text):,} characters are shown.]"


def abridge(text: str, limit: int) -> str:
    """Keeps both ends: a message's question often comes after what it quotes."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return (
        f"{text[:half]}\n[Cut: {len(text) - 2 * half:,} characters are left out.]\n{text[-half:]}"
    )


def digest(*parts: object) -> str:
    """SHA-256 of the parts, encoded so that no two different lists give the same bytes."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def estimate_tokens(text: str) -> int:
    """On the high side for prose and code, and near the mark for Korean."""
    return len(text.encode(errors="replace")) // 3 + 1


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
