"""Running counts, kept beside the work, so that no page or scrape reads a table that grows."""

import asyncio
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from assistant.operate import questions
from assistant.operate.questions import Outcome, Question
from assistant.store import Store, Transaction, marks

HOUR = 3600
EVER = 0  # the hour under which everything is counted once more
BUCKETS = (0.1, 0.25, 0.5, 1, 2, 3, 5, 7.5, 10, 15, 20, 30, 45, 60, 90, 120, 300, 900, 1e9)
PAGE = 1000
# On PostgreSQL a lower id can commit later, but no transaction stays open for this long.
SETTLE_SECONDS = 10


@dataclass(frozen=True)
class Count:
    hour: int
    outcome: Outcome
    seconds: float  # the upper bound of the answer time; 0 unless answered
    jobs: int
    seconds_sum: float


async def update(store: Store) -> None:
    while await store.write(_add, *await store.read(_next_page)):  # noqa: ASYNC110
        await asyncio.sleep(0.01)  # lets other processes write


def since(tx: Transaction, first_hour: int, step: int) -> list[Count]:
    """Questions in steps of some hours, with the latest ones, which are not yet counted."""
    rows = tx.rows(
        "SELECT min(hour), outcome, seconds, CAST(sum(jobs) AS INTEGER), sum(seconds_sum)"
        f" FROM tallies WHERE hour >= ? GROUP BY hour / {step:d}, outcome, seconds",
        first_hour,
    )
    newest = "SELECT id FROM jobs WHERE id > ? ORDER BY id DESC LIMIT ?"
    recent = questions.select(tx, newest, _mark(tx, "jobs")[0], 3 * PAGE)
    recent += questions.select(tx, "SELECT job_id FROM untallied ORDER BY job_id LIMIT ?", PAGE)
    counts = [Count(hour, Outcome(outcome), *rest) for hour, outcome, *rest in rows]
    return counts + [count for count in _counted(recent) if count.hour >= first_hour]


def ever(tx: Transaction) -> list[Count]:
    """Finished questions. Unlike the jobs themselves, these only ever grow."""
    rows = tx.rows("SELECT outcome, seconds, jobs, seconds_sum FROM tallies WHERE hour = ?", EVER)
    return [Count(EVER, Outcome(outcome), *rest) for outcome, *rest in rows]


def stored_deliveries(tx: Transaction) -> int:
    up_to, total = _mark(tx, "deliveries")
    return total + int(tx.value("SELECT count(*) FROM deliveries WHERE id > ?", up_to))


def discount(tx: Transaction, delivery_ids: Sequence[int]) -> None:
    """Call it once jobs have been deleted, with the ids that their deliveries had."""
    tx.lock("tally")
    up_to, _ = _mark(tx, "deliveries")
    counted = sum(delivery_id <= up_to for delivery_id in delivery_ids)
    tx.execute("UPDATE tally_marks SET total = total - ? WHERE name = 'deliveries'", counted)
    for table in ("jobs", "deliveries"):  # SQLite gives the highest ids out again
        highest = tx.value(f"SELECT max(id) FROM {table}") or 0
        sql = "UPDATE tally_marks SET up_to = ? WHERE name = ? AND up_to > ?"
        tx.execute(sql, highest, table, highest)


def _mark(tx: Transaction, table: str) -> tuple[int, int]:
    up_to, total = tx.row("SELECT up_to, total FROM tally_marks WHERE name = ?", table) or (0, 0)
    return up_to, total


def _page_end(tx: Transaction, table: str, after: int) -> int:
    end = tx.value(
        f"SELECT max(id) FROM (SELECT id, created_at FROM {table} WHERE id > ? ORDER BY id LIMIT ?)"
        " AS page WHERE created_at <= ?",
        *(after, PAGE, tx.now - SETTLE_SECONDS),
    )
    return end or after


def _next_page(tx: Transaction) -> tuple[int, list[Question], list[Question]]:
    after, _ = _mark(tx, "jobs")
    page = "SELECT id FROM jobs WHERE id > ? AND id <= ?"
    ended = (
        "SELECT job_id FROM untallied AS u WHERE (SELECT ended_at FROM jobs WHERE id = u.job_id)"
        " IS NOT NULL"
    )
    late = [job for job in questions.select(tx, ended) if job.outcome is not Outcome.OPEN]
    return after, questions.select(tx, page, after, _page_end(tx, "jobs", after)), late[:PAGE]


def _add(tx: Transaction, after: int, page: list[Question], late: list[Question]) -> bool:
    """True if there may be more. Whatever another node has counted meanwhile is left out."""
    tx.lock("tally")
    tx.execute(
        "INSERT INTO tally_marks (name, up_to, total) VALUES ('jobs', 0, 0), ('deliveries', 0, 0)"
        " ON CONFLICT (name) DO NOTHING"
    )
    done = [job for job in late if tx.changed("DELETE FROM untallied WHERE job_id = ?", job.id)]
    move = "UPDATE tally_marks SET up_to = ? WHERE name = 'jobs' AND up_to = ?"
    if page and tx.changed(move, page[-1].id, after):
        done += [job for job in page if job.outcome is not Outcome.OPEN]
        unfinished = [job.id for job in page if job.outcome is Outcome.OPEN]
        sql = f"INSERT INTO untallied SELECT id FROM jobs WHERE id IN ({marks(unfinished)})"
        tx.execute(sql, *unfinished)
    tx.execute_many(
        "INSERT INTO tallies (hour, outcome, seconds, jobs, seconds_sum) VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (hour, outcome, seconds) DO UPDATE SET jobs = tallies.jobs + excluded.jobs,"
        " seconds_sum = tallies.seconds_sum + excluded.seconds_sum",
        [
            (hour, count.outcome.value, count.seconds, count.jobs, count.seconds_sum)
            for count in _counted(done)
            for hour in (count.hour, EVER)
        ],
    )
    return _count_deliveries(tx) >= PAGE or PAGE in (len(page), len(late))


def _count_deliveries(tx: Transaction) -> int:
    after, _ = _mark(tx, "deliveries")
    end = _page_end(tx, "deliveries", after)
    added: int = tx.value("SELECT count(*) FROM deliveries WHERE id > ? AND id <= ?", after, end)
    if added:
        sql = "UPDATE tally_marks SET up_to = ?, total = total + ? WHERE name = 'deliveries'"
        tx.execute(sql, end, added)
    return added


def _counted(jobs: Sequence[Question]) -> list[Count]:
    times: defaultdict[tuple[int, Outcome, float], list[float]] = defaultdict(list)
    for job in jobs:
        if job.kind not in questions.NO_QUESTIONS and job.outcome is not Outcome.HANDLED:
            seconds = job.seconds
            bucket = 0 if seconds is None else BUCKETS[bisect_left(BUCKETS, seconds)]
            times[int(job.created_at // HOUR), job.outcome, bucket].append(seconds or 0)
    return [Count(*key, len(each), sum(each)) for key, each in times.items()]
