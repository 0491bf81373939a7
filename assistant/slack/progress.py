"""A reaction on a question that takes a while. No reply ever waits for it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator

from assistant.core.effects import Done, Refused
from assistant.core.inbox import Job
from assistant.core.times import DAY
from assistant.slack import threads
from assistant.slack.api import REACT, UNREACT, Api
from assistant.slack.errands import Errands
from assistant.store import Row, Store, Transaction, Unavailable

EMOJI = "eyes"
AFTER_SECONDS = 1.0
MAX_SHOWN = 20  # Slack allows about this many removals a minute
BUSY_SECONDS, IDLE_SECONDS = 0.25, 10


class Progress:
    def __init__(self, store: Store, api: Api) -> None:
        self._store = store
        self._api = api
        self._errands = Errands()
        self._adding: set[str] = set()
        self._shown: set[str] = set()  # by this process, and not yet removed
        self._wake = asyncio.Event()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._errands.start(self._keep_clearing())
        try:
            yield
        finally:
            await self._errands.aclose()
            with contextlib.suppress(TimeoutError, Unavailable):  # else the next start clears them
                async with asyncio.timeout(2):
                    await self._clear()

    @contextlib.contextmanager
    def showing(self, job: Job) -> Iterator[None]:
        timer = asyncio.get_running_loop().call_later(AFTER_SECONDS, self._show, job)
        try:
            yield
        finally:
            timer.cancel()

    def _show(self, job: Job) -> None:
        if job.key not in self._shown and len(self._shown) < MAX_SHOWN:
            self._shown.add(job.key)
            self._adding.add(job.key)
            self._errands.start(self._add(job))

    async def _add(self, job: Job) -> None:
        post = threads.post_of(job)
        try:
            # Recorded first, so that whoever runs after a crash knows what to remove.
            await self._store.write(_record, job.key, post.channel, post.ts)
            await self._api.call(REACT, channel=post.channel, timestamp=post.ts, name=EMOJI)
        finally:
            self._adding.discard(job.key)
            self._wake.set()

    async def _keep_clearing(self) -> None:
        while True:
            self._wake.clear()
            left = True
            with contextlib.suppress(Unavailable):
                left = await self._clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(BUSY_SECONDS if left else IDLE_SECONDS):
                    await self._wake.wait()

    async def _clear(self) -> bool:
        """Removes the reactions of jobs that have ended. True if any is left."""
        unsettled, shown = set(self._adding), set(self._shown)
        rows = await self._store.read(_recorded)
        self._shown -= shown - unsettled - {row["job_key"] for row in rows}
        for key, channel, ts, age, is_open in rows:
            # Another node's reaction may still be on its way.
            elsewhere = self._store.shared and key not in shown and age < 2 * (REACT.seconds or 0)
            if is_open or elsewhere or key in unsettled or key in self._adding:
                continue
            outcome = await self._api.call(UNREACT, channel=channel, timestamp=ts, name=EMOJI)
            if isinstance(outcome, Done | Refused) or age > DAY:
                await self._store.write(_forget, key)
            else:
                await asyncio.sleep(1)
        return bool(rows)


def _record(tx: Transaction, key: str, channel: str, ts: str) -> None:
    tx.execute(
        "INSERT INTO slack_reactions (job_key, channel, ts, created_at) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (job_key) DO UPDATE SET created_at = excluded.created_at",
        *(key, channel, ts, tx.now),
    )


def _recorded(tx: Transaction) -> list[Row]:
    sql = (
        "SELECT job_key, channel, ts, ? - created_at AS age,"
        " (SELECT 1 FROM jobs WHERE key = job_key AND ended_at IS NULL) AS is_open"
        " FROM slack_reactions"
    )
    return list(tx.rows(sql, tx.now))


def _forget(tx: Transaction, key: str) -> None:
    tx.execute("DELETE FROM slack_reactions WHERE job_key = ?", key)
