import asyncio
from collections import Counter

import pytest

from assistant.core import deliveries
from assistant.core.outbox import State
from assistant.operate import glance, tally
from assistant.operate.erasure import erase
from tests.operate.scenes import DAY, question

pytestmark = pytest.mark.both_databases


def outcomes(counts):
    return sum((Counter({count.outcome.value: count.jobs}) for count in counts), Counter())


async def test_each_question_counts_once_whenever_and_by_whomever_it_is_counted(store, monkeypatch):
    def stock(tx):
        question(tx, age=2 * DAY, delivery="unknown")
        question(tx, age=2 * DAY, delivery="withheld")
        question(tx, age=DAY, state="failed")
        for age in (DAY, DAY, 3600, 60, 0):
            question(tx, age=age)

    monkeypatch.setattr(tally, "PAGE", 3)
    await store.write(stock)
    expected = {"answered": 5, "failed": 1, "undelivered": 1, "open": 1}
    assert outcomes(await store.read(tally.since, 1, 24)) == expected
    await asyncio.gather(tally.update(store), tally.update(store))
    assert outcomes(await store.read(tally.since, 1, 24)) == expected

    await store.write(deliveries.confirm, 1, "mina")
    await asyncio.gather(tally.update(store), tally.update(store))
    ever = outcomes(await store.read(tally.ever))
    assert ever == {"answered": 5, "failed": 1, "undelivered": 1}  # the newest has yet to settle


async def test_the_number_of_done_deliveries_stays_exact_through_erasure(store):
    async def done():
        return await store.read(glance.count_deliveries, State.DONE)

    jobs = [await store.write(question, age=60, delivery=s) for s in ("done", "failed", "done")]
    await tally.update(store)
    jobs.append(await store.write(question))
    assert await done() == 3
    await store.write(erase, jobs[1:])
    assert await done() == 1
    await store.write(question, age=60)
    assert await done() == 2
    await tally.update(store)
    assert await done() == 2
    assert outcomes(await store.read(tally.ever))["answered"] == 3
