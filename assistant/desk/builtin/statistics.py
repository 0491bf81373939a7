"""The snapshot of the desk, made from running counts."""

from collections import Counter
from collections.abc import Sequence

from assistant.core.times import DAY
from assistant.desk.builtin import states, tallies, views
from assistant.desk.builtin.tallies import Count
from assistant.desk.contract import Json
from assistant.store import Transaction

TOP = 25
WEEKS = 12
AGES = {1: "0-1 days", 7: "2-7 days", 30: "8-30 days", 90: "31-90 days"}
FACETS = {"status": "(none)", "assignee": "(unassigned)", "label": "", "priority": "(none)"}


def snapshot(tx: Transaction) -> Json:
    sources = states.sources(tx)
    if not sources:
        return {"as_of": views.moment(tx.now), **views.caveats(sources)}
    days, today = tallies.counts(tx, "day"), int(tx.now // DAY)
    refreshed = [state for state in sources if state.is_live] or sources
    times = [state.succeeded_at for state in refreshed if state.succeeded_at]
    return {
        "as_of": views.moment(tx.now),
        "synced_at": views.moment(min(times, default=None)),
        "stale": any(state.stale for state in sources),
        "sources": [views.source(state) for state in sources],
        "total": sum(day.total for day in days),
        "open": sum(day.unsolved for day in days),
        "waiting_for_us": sum(c.total for c in tallies.counts(tx, "waiting") if c.shown),
        **{f"by_{facet}": _by(tx, facet, blank) for facet, blank in FACETS.items()},
        "age_of_open": _ages(days, today),
        "arrivals_by_week_from_monday": _arrivals(days, today),
    }


def _by(tx: Transaction, facet: str, blank: str) -> Json:
    top = tallies.counts(tx, facet, TOP)
    shown: Json = {c.shown or blank: {"total": c.total, "open": c.unsolved} for c in top}
    if more := tallies.distinct(tx, facet) - len(top):
        shown["(not shown)"] = f"{more} more, none with more open requests than these"
    return shown


def _ages(days: Sequence[Count], today: int) -> Json:
    """By calendar days in UTC."""
    ages = Counter(dict.fromkeys([*AGES.values(), "over 90 days"], 0))
    for day in days:
        if not day.shown:
            ages["no date"] += day.unsolved
            continue
        names = (name for most, name in AGES.items() if today - int(day.shown) <= most)
        ages[next(names, "over 90 days")] += day.unsolved
    return dict(ages)


def _arrivals(days: Sequence[Count], today: int) -> Json:
    """The latest weeks; for an old export, those up to its last arrival."""
    weeks: Counter[int] = Counter()
    for day in days:
        if day.shown:
            weeks[_monday(int(day.shown))] += day.total
    if not weeks:
        return {}
    this_week = _monday(today)
    last = max(weeks) if max(weeks) <= this_week - 7 * WEEKS else this_week
    mondays = range(max(last - 7 * (WEEKS - 1), min(weeks)), last + 1, 7)
    return {str(views.moment(monday * DAY))[:10]: weeks[monday] for monday in mondays}


def _monday(day: int) -> int:
    return day - (day + 3) % 7  # day 0 was a Thursday
