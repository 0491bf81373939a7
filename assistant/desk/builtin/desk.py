"""The built-in desk as the assistant meets it."""

from functools import partial

from assistant.core.effects import Done, Effect, Failed, NotSent, Policy, unwrap
from assistant.desk import contract
from assistant.desk.builtin import drafts, listing, mirror, records, states, statistics, sync, views
from assistant.desk.builtin.refresh import Refresh
from assistant.desk.contract import Filters, Json, NewDraft
from assistant.store import Store, Transaction

IDENTITY = "built-in"  # it lives and dies with the conversations, in their database
REFRESH_PATIENCE = 20
CURRENT = Effect("source.read", Policy.READ, 5)
SAVE = Effect("desk.draft", Policy.KEYED, None)


class BuiltinDesk:
    def __init__(self, store: Store, refresher: Refresh) -> None:
        self.store = store
        self.refresher = refresher

    async def access(self) -> str:
        return IDENTITY

    async def requests(self, filters: Filters) -> Json:
        return await self.store.read(_page, filters)

    async def request(self, item_id: str) -> Json:
        caveat = await self._read_again(item_id) if self.refresher.sources else {}
        return caveat | await self.store.read(_detail, item_id)

    async def stats(self) -> Json:
        return await self.store.read(statistics.snapshot)

    async def refresh(self) -> Json:
        return await self.refresher.share(REFRESH_PATIENCE)

    async def save_draft(self, key: str, draft: NewDraft) -> Json:
        return unwrap(await SAVE.perform(partial(self.store.write, _save, key, draft)))

    async def _read_again(self, item_id: str) -> Json:
        """A reply is drafted to the request as it is now, and not as it was five minutes ago."""
        stored = await self.store.read(mirror.find, item_id)
        if not stored or not (source := self.refresher.sources.get(stored.source)):
            return {}
        if await self.store.read(states.must_wait, source.name):
            return {}  # it is shown as stale
        match await CURRENT.perform(partial(source.current, stored.request)):
            case Done(None):
                await self.store.write(sync.remove, source.name, [stored.request.key])
            case Done(request):
                if request and request != stored.request:
                    await self.store.write(sync.put, source.name, [records.record(request)])
            case NotSent(reason, retry_after) if retry_after:
                await self.store.write(states.fail, source.name, reason, retry_after)
            case failure:
                return {"note": f"This is the last copy; its source failed: {failure.reason}"}
        return {}


def _page(tx: Transaction, filters: Filters) -> Json:
    found = listing.find(tx, filters)
    page = views.caveats(states.sources(tx)) | views.undated(listing.undated(tx, filters))
    if found.partly_ranked:
        page["ranking"] = f"Only the latest {listing.FEW} matches are ranked. Add a word."
    items = [views.summary(stored) for stored in mirror.load(tx, found.numbers)]
    return page | {"total": found.total, "next_cursor": found.next_cursor, "items": items}


def _detail(tx: Transaction, item_id: str) -> Json:
    if not (stored := mirror.find(tx, item_id)):
        raise Failed(contract.NOT_FOUND)
    stale = [state for state in states.sources(tx) if state.name == stored.source and state.stale]
    caveats = views.caveats(stale) if stale else {}
    return caveats | views.detail(stored, drafts.versions(tx, item_id))


def _save(tx: Transaction, key: str, draft: NewDraft) -> Json:
    saved = views.draft(drafts.save(tx, key, draft.item_id, draft.body_md))
    stored = mirror.find(tx, draft.item_id)
    link = {"link": stored.request.link} if stored and stored.request.link else {}
    return {name: saved[name] for name in ("id", "item_id", "version", "body_md")} | link
