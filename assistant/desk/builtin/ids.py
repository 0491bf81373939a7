"""Each request's id: its source's own where that fits the tools' pattern, or one made from it."""

import re
import unicodedata
from collections.abc import Sequence

from assistant.core.text import digest
from assistant.desk.builtin import bulk
from assistant.errors import Problem
from assistant.store import Transaction, marks

MAX_KEY = 500
_FITS = re.compile(r"[\w-]{1,64}", re.ASCII).fullmatch


def known(tx: Transaction, source: str, keys: Sequence[str]) -> dict[str, str]:
    """The ids that these keys already have."""
    sql = f"SELECT key, item_id FROM request_ids WHERE source = ? AND key IN ({marks(keys)})"
    return {row[0]: row[1] for row in tx.rows(sql, source, *keys)}


def erased(tx: Transaction, source: str, keys: Sequence[str]) -> set[str]:
    sql = "SELECT key FROM request_ids WHERE is_erased = 1 AND source = ?"
    return {row[0] for row in tx.rows(f"{sql} AND key IN ({marks(keys)})", source, *keys)}


def assign(tx: Transaction, source: str, keys: Sequence[str]) -> dict[str, str]:
    ids = known(tx, source, keys)
    wanted = {key: _fitted(key) for key in keys if key not in ids}
    sql = f"SELECT item_id FROM request_ids WHERE item_id IN ({marks(wanted)})"
    taken = {"", *(row[0] for row in tx.rows(sql, *wanted.values()))}
    for key, plain in wanted.items():
        is_free = plain not in taken and len(plain) <= 64
        ids[key] = plain if is_free else f"{plain[:51]}-{digest(source, key)[:12]}".lstrip("-")
        taken.add(ids[key])
    bulk.insert(
        tx,
        "INSERT INTO request_ids (item_id, source, key) VALUES {}",
        [(ids[key], source, key) for key in wanted],
    )
    return ids


def resolve(tx: Transaction, given: str) -> list[str]:
    """The id itself; or else the id of each request whose source calls it that."""
    if tx.value("SELECT 1 FROM request_ids WHERE item_id = ?", given):
        return [given]
    sql = "SELECT item_id FROM request_ids WHERE key = ? ORDER BY item_id"
    return [row[0] for row in tx.rows(sql, given)]


def resolve_one(tx: Transaction, given: str) -> str:
    match resolve(tx, given):
        case [item_id]:
            return item_id
        case []:
            raise Problem(f"There is no request {given!r}. `assistant desk list` shows the ids.")
        case several:
            raise Problem(f"Several sources have {given!r}. Name one of: {', '.join(several)}.")


def _fitted(key: str) -> str:
    if _FITS(key):
        return key
    if len(key) > MAX_KEY:
        raise Problem(f"The id {key[:40]!r}… is longer than {MAX_KEY} characters.")
    letters = unicodedata.normalize("NFC", key)
    kept = "".join(c if c.isalpha() or c.isdecimal() or c in "_-" else " " for c in letters)
    return "-".join(kept.split())
