"""Decides what each row of an imported file means for the desk."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from assistant.core.times import DAY
from assistant.desk.builtin import drafts, ids, mirror
from assistant.desk.builtin.mirror import Version
from assistant.desk.builtin.records import Record
from assistant.desk.request import Request
from assistant.errors import Problem
from assistant.store import Transaction


@dataclass
class Summary:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    repeated: int = 0  # rows whose id an earlier row had
    older: int = 0  # rows left out because the desk has a later state of them
    erased: int = 0  # rows left out because an operator had erased them


class _Seen(NamedTuple):
    digest: str
    updated_at: float | None
    created_at: float | None


@dataclass
class Comparison:
    source: str
    replace: bool
    summary: Summary = field(default_factory=Summary)
    _seen: dict[str, _Seen] = field(default_factory=dict)

    def look_up(
        self, tx: Transaction, batch: Sequence[Record]
    ) -> tuple[dict[str, Version], set[str]]:
        """What the desk shows under these keys, and which of them are erased."""
        new = {record.request.key: record for record in batch}
        stored = mirror.versions(tx, self.source, list(new))
        differing = [old.number for k, old in stored.items() if old.digest != new[k].columns.digest]
        for old in mirror.load(tx, differing):
            # Even `replace` must not hang one customer's drafts on another's request.
            if _is_another(old.request, new[old.request.key].request) and (
                not self.replace or drafts.versions(tx, old.item_id)
            ):
                raise Problem(
                    f"The desk already has a different request {old.request.key!r}, so this file"
                    " seems to be numbered apart. Nothing was imported. Keep both with --source"
                    " NAME or, if it has no draft, only this file's with --replace."
                )
        return stored, ids.erased(tx, self.source, list(new))

    def changed(
        self, batch: Sequence[Record], stored: dict[str, Version], erased: set[str]
    ) -> list[Record]:
        changed = {}
        for record in batch:
            key, new = record.request.key, record.columns
            if key in erased:
                self.summary.erased += 1
                continue
            if key in self._seen:
                self.summary.repeated += 1
                if not self._supersedes(record):
                    continue
                if not self._is_older(record.request, stored.get(key)):
                    changed[key] = record
            elif key not in stored:
                self.summary.added += 1
                changed[key] = record
            elif stored[key].digest == new.digest:
                self.summary.unchanged += 1
            elif self._is_older(record.request, stored[key]):
                self.summary.older += 1
            else:
                self.summary.updated += 1
                changed[key] = record
            self._seen[key] = _Seen(new.digest, new.updated_at, new.created_at)
        return list(changed.values())

    def absent(self, tx: Transaction) -> list[int]:
        rows = tx.rows(
            "SELECT r.number, i.key FROM requests AS r JOIN request_ids AS i USING (item_id)"
            f" WHERE r.source = ? AND {mirror.visible(tx)}",
            self.source,
        )
        numbers = [row[0] for row in rows if row[1] not in self._seen]
        self.summary.removed = len(numbers)
        return numbers

    def _is_older(self, new: Request, old: Version | None) -> bool:
        """If the creation time has moved too, the file was only read in another zone or order."""
        if self.replace or not old or not new.updated_at or new.created_at != old.created_at:
            return False
        return new.updated_at < (old.updated_at or 0)

    def _supersedes(self, record: Record) -> bool:
        earlier, new = self._seen[record.request.key], record.request
        if earlier.digest == record.columns.digest:
            return False
        if (
            not (earlier.updated_at and new.updated_at)
            or earlier.updated_at == new.updated_at
            or earlier.created_at != new.created_at
        ):
            raise Problem(
                f"Two different rows have the id {new.key!r}, and neither is a later state of the"
                " other. Nothing was imported. Remove one, or name the right column with"
                " --map id=COLUMN."
            )
        return new.updated_at > earlier.updated_at


def _is_another(old: Request, new: Request) -> bool:
    """Two systems, or two months' sheets, both count from 1. One must not overwrite the other."""
    if old.title == new.title:
        return False
    if old.created_at and new.created_at and abs(old.created_at - new.created_at) > DAY:
        return True
    pairs = (old.created_at, new.created_at), (old.body, new.body), (old.requester, new.requester)
    agreements = [before == after for before, after in pairs if before and after]
    return agreements.count(False) > agreements.count(True)
