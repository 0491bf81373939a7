"""The real service in a process that kills itself at the nth point of no return.

A point is the moment after a commit, or either side of an outside call. They are found by counting,
so a new commit or call is covered without anybody naming it.
"""

import asyncio
import itertools
import multiprocessing
import os
import signal
from contextlib import contextmanager

from assistant.core import effects, pump
from assistant.sandbox import until
from assistant.service.app import running
from assistant.settings.service import Settings
from assistant.slack import progress
from assistant.store import Store

LEASED = ("jobs", "deliveries")

# Forked from a process that has imported the service once, so that a start takes milliseconds.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["assistant.service.app", "assistant.sandbox", "assistant.store.postgres", "pytest"]
)


# Reads; and what the clock brings about, which on a slow machine would fall amid any call.
NO_POINT = ("SELECT", "WITH", "UPDATE duties", *(f"UPDATE {t} SET lease_until" for t in LEASED))


class Watched:
    """A transaction that notes the first statement which changed something."""

    def __init__(self, tx):
        self._tx, self.wrote = tx, None

    def __getattr__(self, name):
        member = getattr(self._tx, name)
        if name not in ("execute", "changed", "rows", "row", "value"):
            return member

        def run(sql, *values):
            result = member(sql, *values)
            if result and not sql.lstrip().startswith(NO_POINT):
                self.wrote = " ".join(sql.split())[:70]
            return result

        return run


def _arm(store: Store, reach):
    write, perform = store.write, effects.Effect.perform

    async def watched_write(work, *args, **kwargs):
        def watch(tx):
            watched = Watched(tx)
            return watched, work(watched, *args, **kwargs)

        watched, result = await write(watch)
        if watched.wrote:
            reach(f"after commit: {watched.wrote}")
        return result

    async def watched_perform(effect, call):
        reach(f"before {effect.name}")
        outcome = await perform(effect, call)
        reach(f"after {effect.name}")
        return outcome

    store.write, effects.Effect.perform = watched_write, watched_perform


def _live(env, die_at, pipe):
    points = itertools.count(1)

    def reach(point):
        if next(points) == die_at:
            pipe.send(point)
            os.kill(os.getpid(), signal.SIGKILL)

    async def serve():
        async with running(Settings.load(env)) as parts:
            await until(lambda: parts.store.read(duties_rest))  # their points are no question's
            _arm(parts.store, reach)
            pipe.send("ready")
            await asyncio.Event().wait()

    pump.POLL_SECONDS, pump.RENEW_SECONDS, pump.LEASE_SECONDS = 0.02, 1.0 if die_at else 0.02, 0.3
    progress.AFTER_SECONDS = 3600
    asyncio.run(serve())


@contextmanager
def victim(env, die_at=None):
    """Gives the pipe on which it says "ready", and then the point at which it died."""
    ours, theirs = processes.Pipe()
    process = processes.Process(target=_live, args=(env, die_at, theirs))
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        process.kill()
        process.join()
        ours.close()


def duties_rest(tx):
    return not tx.value("SELECT 1 FROM duties WHERE lease IS NOT NULL OR not_before = 0")


def is_idle(tx):
    """No job is open, nothing waits to be sent, and each unknown post has been looked for."""
    return not tx.value(
        "SELECT 1 FROM jobs WHERE ended_at IS NULL UNION SELECT 1 FROM deliveries"
        " WHERE state IN ('ready', 'delivering') OR (state = 'unknown' AND looks = 0)"
    )


def _end_leases(tx):
    """Skips the wait that PostgreSQL needs before a dead node's work is taken over."""
    tx.execute("UPDATE duties SET lease = NULL")
    for table in LEASED if tx.dialect == "postgres" else ():
        tx.execute(f"UPDATE {table} SET lease_until = 0 WHERE lease IS NOT NULL")


async def crash_once(env, store, point, deliver):
    """Runs `deliver()`, dies at that point, restarts, and waits until all is settled.

    `deliver` gives whether its event was acknowledged; if not, it is called after the restart too.
    Returns the point's name, or None when the work has fewer points than that.
    """
    await store.write(_end_leases)  # the last process may have been killed amid a duty
    with victim(env, point) as pipe:
        assert await asyncio.to_thread(pipe.recv) == "ready"
        acknowledged = await deliver()

        async def over():
            return pipe.poll() or await store.read(is_idle)

        await until(over)
        died_at = pipe.recv() if await asyncio.to_thread(pipe.poll, 0.05) else None
    if died_at:
        await store.write(_end_leases)
        with victim(env) as pipe:
            assert await asyncio.to_thread(pipe.recv) == "ready"
            assert acknowledged or await deliver()
            await until(lambda: store.read(is_idle))
    return died_at
