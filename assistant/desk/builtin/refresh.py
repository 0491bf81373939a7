"""The one refresh that the tool, the command and the timer share, across processes."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from assistant.core.duty import Duty
from assistant.desk.builtin import states, views
from assistant.desk.builtin.sync import Sync
from assistant.desk.contract import Json
from assistant.desk.source import Source
from assistant.store import Store, Transaction

TELL_SECONDS = 5
COUNTS = ("added", "updated", "removed")
NOTES = {
    "running": "The refresh is not finished. It goes on in the background.",
    "failed": "Some source could not be read. The desk shows it as of its last success.",
    "no_source": "There is nothing to refresh from: no GitHub or Zendesk source is set up here."
    " An imported file changes only when it is imported again.",
}


class Refresh:
    def __init__(self, store: Store, sources: Sequence[Source]) -> None:
        self.sources = {source.name: source for source in sources}
        self._store = store
        self._duty = Duty(store, "desk refresh", states.REFRESH_SECONDS, self._run)
        self._is_timed = False
        self._pump: asyncio.Task[None] | None = None

    async def open(self) -> None:
        """A source that is new says that it has not been read, and is then read at once."""
        known = {state.name for state in await self._store.read(states.sources)}
        for name in self.sources.keys() - known:
            await self._store.write(states.register, name, is_live=True)
            await self._duty.request()

    async def aclose(self) -> None:
        if self._pump:
            self._pump.cancel()
            await asyncio.wait([self._pump])

    def timer(self) -> Duty:
        """For a service to run. In any other process, refreshing starts when it is asked for."""
        self._is_timed = True
        return self._duty

    def start(self) -> None:
        """Runs the timer from now until `aclose`, unless a service does."""
        if self.sources and not (self._is_timed or self._pump):
            self._pump = asyncio.create_task(self._duty.run())

    async def share(self, patience: float | None) -> Json:
        """Waits for the refresh that is running, or starts one, and says what it brought."""
        return await self._wait(await self._store.read(_counts), patience)

    async def finish(self, tell: Callable[[Json], None]) -> Json:
        """As `share`, for however long it takes. Every few seconds it tells how far it has got."""
        before = await self._store.read(_counts)
        while (report := await self._wait(before, TELL_SECONDS))["status"] == "running":
            tell(report)
        return report

    async def _wait(self, before: Sequence[int], patience: float | None) -> Json:
        status = "no_source"
        if self.sources:
            self.start()
            status = "running"
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await self._duty.share()
                status = "done"
        return await self._store.read(self._report, before, status)

    async def _run(self) -> None:
        syncs = (Sync(self._store, source).run() for source in self.sources.values())
        if any(await asyncio.gather(*syncs)):
            await self._duty.request()

    def _report(self, tx: Transaction, before: Sequence[int], status: str) -> Json:
        sources = states.sources(tx)
        ours = [state for state in sources if state.name in self.sources]
        if status == "done" and any(state.has_more for state in ours):
            status = "running"
        elif status == "done" and any(state.stale for state in ours):
            status = "failed"
        counts = {n: now - then for n, now, then in zip(COUNTS, _counts(tx), before, strict=True)}
        note = {"note": NOTES[status]} if status in NOTES else {}
        return {"status": status, **note, **counts, "sources": list(map(views.source, sources))}


def _counts(tx: Transaction) -> list[int]:
    rows = tx.rows(f"SELECT {', '.join(COUNTS)} FROM request_sources")
    return [sum(row[name] for row in rows) for name in COUNTS]
