"""What every source works out in the same way: priority, waiting, and what was left unread."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache

_PRIORITY_LABEL = re.compile(
    r"(?:priority|prio|우선\s?순위)[\s:/_=-]+(.+)"
    r"|(.+?)[\s_-]priority"
    r"|(p[0-4]|urgent|critical|blocker|긴급)(?:[\s:-]+(?:critical|urgent|high|medium|low))?",
    re.IGNORECASE,
)
_NOT_A_LEVEL = {"needs", "need", "no", "missing", "awaiting", "none"}  # as in "needs-priority"


def priority(field: str, value: str, labels: Iterable[str]) -> tuple[str, tuple[str, ...]]:
    """The priority and its recorded reasons. A field's value outranks a label."""
    found = [(value, f'field "{field}" is "{value}"')] if value else []
    found += [(level, f'label "{label}"') for label in labels if (level := _level(label))]
    return (found[0][0], tuple(reason for _, reason in found)) if found else ("", ())


@lru_cache(maxsize=4096)
def _level(label: str) -> str:
    match = _PRIORITY_LABEL.fullmatch(label) if len(label) < 60 else None
    level = next(filter(None, match.groups())) if match else ""
    return "" if level.lower() in _NOT_A_LEVEL else level


def waiting_since(messages: Sequence[tuple[float | None, bool]]) -> float | None:
    """The time of the first message after our last. Each is (time, is ours), oldest first."""
    since = None
    for time, ours in reversed(messages):
        if ours:
            break
        since = time or since
    return since


@lru_cache(maxsize=256)
def not_read(**counts: int) -> tuple[str, ...]:
    """`not_read(internal_note=3, attachment=0)` is ("3 internal notes",)."""
    return tuple(
        f"{count} {name.replace('_', ' ')}{'s' * (count > 1)}"
        for name, count in counts.items()
        if count
    )


def seconds(timestamp: str | None) -> float | None:
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else None
