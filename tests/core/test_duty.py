import asyncio

import pytest

from assistant.core.duty import Duty
from assistant.sandbox import until

pytestmark = pytest.mark.both_databases


async def test_two_processes_and_their_callers_share_one_run(store):
    runs, gate = [], asyncio.Event()

    async def work():
        runs.append(1)
        await gate.wait()

    duties = [Duty(store, "refresh", 300, work) for _ in range(2)]
    pumps = [asyncio.create_task(duty.run()) for duty in duties]
    await until(lambda: runs)
    waiting, read = set(), store.read
    store.read = lambda work: waiting.add(asyncio.current_task()) or read(work)
    callers = asyncio.gather(*(duty.share() for duty in duties))
    await until(lambda: len(waiting) == 2)
    gate.set()
    await callers
    assert len(runs) == 1
    await duties[0].share()
    assert len(runs) == 2
    for duty in duties:
        duty.drain()
    await asyncio.gather(*pumps)
