"""Turns counts into bars. Sizes are percentages, so a chart fits any width and needs no script."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from assistant.core.times import DAY, utc
from assistant.operate import glance, tally
from assistant.operate.questions import Outcome
from assistant.operate.tally import HOUR, Count
from assistant.operate.wording import dollars, duration
from assistant.store import Transaction

# The number of columns, the hours in each, and how one is labelled.
SPANS = {"24 hours": (24, 1, "%H:%M"), "7 days": (7, 24, "%b %-d"), "30 days": (30, 24, "%b %-d")}
THINNEST = 1  # percent, so that a little does not look like nothing
OUTCOMES = [outcome for outcome in Outcome if outcome is not Outcome.HANDLED]


@dataclass(frozen=True)
class Chart:
    title: str
    labels: Sequence[str]
    series: dict[str, list[float]]  # stacked, the first at the bottom
    show: Callable[[float], str]
    limit: Sequence[float] = ()  # a line across each column
    stacked: bool = True

    @property
    def top(self) -> float:
        """A round number above every column, whose half is round too."""
        columns = zip(*self.series.values(), strict=True)
        heights = [sum(column) if self.stacked else max(column) for column in columns]
        highest = max(*heights, *self.limit) or 1
        unit = 10 ** math.floor(math.log10(highest))
        return next(float(step * unit) for step in (2, 4, 6, 8, 10) if step * unit >= highest)

    def bars(self, column: int) -> list[tuple[str, float, float]]:
        """Each series' name, with the top and the height of its bar."""
        bars, floor, top = [], 0.0, self.top
        for name, values in self.series.items():
            if height := 100 * values[column] / top:
                shown = max(height, THINNEST)
                bars.append((name, round(100 - floor - shown, 2), round(shown, 2)))
                floor += height if self.stacked else 0
        return bars


@dataclass(frozen=True)
class Report:
    outcomes: dict[Outcome, int]
    median: float | None
    charts: list[Chart]


def report(tx: Transaction, span: str) -> Report:
    columns, hours, pattern = SPANS[span]
    last = int(tx.now // HOUR) // hours
    steps = range(last - columns + 1, last + 1)
    labels = [utc(step * hours * HOUR, pattern) for step in steps]
    counts = tally.since(tx, steps[0] * hours, hours)
    by_step = defaultdict(list)
    for count in counts:
        by_step[count.hour // hours].append(count)
    outcomes = {o.value: [float(_jobs(by_step[step], o)) for step in steps] for o in OUTCOMES}
    times = {
        name: [quantile(by_step[step], share) or 0 for step in steps]
        for name, share in (("95th percentile", 0.95), ("median", 0.5))
    }
    return Report(
        {outcome: _jobs(counts, outcome) for outcome in OUTCOMES},
        quantile(counts, 0.5),
        [
            Chart("Questions by outcome", labels, outcomes, "{:,.0f}".format),
            Chart("Answer time", labels, times, duration, stacked=False),
            *_spend(tx, max(7, columns * hours // 24)),
        ],
    )


def quantile(counts: Sequence[Count], share: float) -> float | None:
    """The mean answer time of the bucket in which that share of the answers is reached."""
    buckets: defaultdict[float, list[Count]] = defaultdict(list)
    for count in counts:
        if count.outcome is Outcome.ANSWERED:
            buckets[count.seconds].append(count)
    wanted = share * _jobs(counts, Outcome.ANSWERED)
    for _, bucket in sorted(buckets.items()):
        jobs = _jobs(bucket, Outcome.ANSWERED)
        if (wanted := wanted - jobs) <= 0:
            return sum(count.seconds_sum for count in bucket) / jobs
    return None


def _spend(tx: Transaction, days: int) -> list[Chart]:
    today = int(tx.now // DAY)
    span = range(today - days + 1, today + 1)
    labels = [utc(day * DAY, "%b %-d") for day in span]
    rows = glance.spend_since(tx, span[0])
    charts = []
    for cap in sorted({row.cap for row in rows}):
        known = {row.day: row for row in rows if row.cap == cap}
        spent = [known[day].usd if day in known else 0 for day in span]
        # A day without a call had the cap of the last day with one.
        limit = [known[max(d for d in known if d <= max(day, min(known)))].cap_usd for day in span]
        charts.append(Chart(f"Daily spend: {cap}", labels, {"spent": spent}, dollars, limit))
    return charts


def _jobs(counts: Sequence[Count], outcome: Outcome) -> int:
    return sum(count.jobs for count in counts if count.outcome is outcome)
