"""Reply drafts. Versions are only ever added, and no import or refresh touches them."""

import difflib
from dataclasses import dataclass

from assistant.core.effects import Failed
from assistant.core.text import clean
from assistant.desk import contract
from assistant.desk.builtin import mirror
from assistant.store import Transaction


@dataclass(frozen=True)
class Draft:
    id: int
    item_id: str
    version: int
    created_at: float
    body_md: str
    request_changed: bool  # since this version was saved; also if the request is gone


def save(tx: Transaction, key: str, item_id: str, body_md: str) -> Draft:
    tx.lock("desk")
    body_md = clean(body_md)
    if earlier := _select(tx, "d.key = ?", key):
        if (earlier[0].item_id, earlier[0].body_md) != (item_id, body_md):
            raise Failed(contract.KEY_REUSED)
        return earlier[0]
    if not (stored := mirror.find(tx, item_id)):
        raise Failed(contract.NOT_FOUND)
    version = 1 + (tx.value("SELECT max(version) FROM drafts WHERE item_id = ?", item_id) or 0)
    draft_id = tx.value(
        "INSERT INTO drafts (key, item_id, version, request_digest, created_at, body_md)"
        " VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
        *(key, item_id, version, stored.digest, tx.now, body_md),
    )
    return Draft(draft_id, item_id, version, tx.now, body_md, request_changed=False)


def versions(tx: Transaction, item_id: str) -> list[Draft]:
    """Oldest first."""
    return _select(tx, "d.item_id = ? ORDER BY d.version", item_id)


def latest(tx: Transaction, limit: int = 2**62, before: int = 2**62) -> list[Draft]:
    """Each request's last version, newest first. `before` is the last id of the page before."""
    last = "d.version = (SELECT max(version) FROM drafts WHERE item_id = d.item_id)"
    return _select(tx, f"d.id < ? AND {last} ORDER BY d.id DESC LIMIT ?", before, limit)


def difference(old: Draft, new: Draft) -> list[str]:
    """The lines of a unified diff."""
    before, after = old.body_md.splitlines(), new.body_md.splitlines()
    names = f"version {old.version}", f"version {new.version}"
    return list(difflib.unified_diff(before, after, *names, lineterm=""))


def _select(tx: Transaction, where: str, *values: object) -> list[Draft]:
    rows = tx.rows(
        "SELECT d.id, d.item_id, d.version, d.created_at, d.body_md, d.request_digest,"
        f" (SELECT digest FROM requests AS r WHERE r.item_id = d.item_id AND {mirror.visible(tx)})"
        f" FROM drafts AS d WHERE {where}",
        *values,
    )
    return [Draft(row[0], row[1], row[2], row[3], row[4], row[5] != row[6]) for row in rows]
