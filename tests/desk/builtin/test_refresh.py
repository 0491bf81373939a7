import asyncio
from dataclasses import replace

import pytest

from assistant.core.effects import Failed, NotSent
from assistant.desk.builtin import desk as builtin_desk
from assistant.desk.builtin import states, sync
from assistant.desk.builtin.importing import drop_source
from assistant.desk.contract import Filters, NewDraft
from assistant.desk.request import Request
from assistant.desk.source import Page
from assistant.sandbox import until
from assistant.service.desk import open_builtin

A, B, C = (Request(key, "Title", updated_at=1) for key in "abc")


class Feed:
    """A source that gives its steps in order: pages, failures, and events to wait for."""

    def __init__(self, name="feed"):
        self.name, self.steps, self.cursors, self.now = name, [], [], lambda request: request

    async def pages(self, cursor):
        self.cursors.append(cursor)
        while self.steps:
            match self.steps.pop(0):
                case Page() as page:
                    yield page
                case asyncio.Event() as event:
                    await event.wait()
                case error:
                    raise error

    async def current(self, mirrored):
        return self.now(mirrored)


@pytest.fixture
def feed():
    return Feed()


@pytest.fixture
async def desk(store, feed):
    async with open_builtin(store, [feed]) as desk:
        yield desk


@pytest.mark.both_databases
async def test_a_refresh_mirrors_converges_and_leaves_drafts_alone(desk, feed, found, store):
    feed.steps = [Page([A, B], cursor="1"), Page([B])]
    assert (await desk.refresh())["added"] == 2
    await desk.save_draft("key", NewDraft(item_id="a", body_md="Hi"))
    newer, older = replace(B, title="Newer", updated_at=3), replace(B, title="Older", updated_at=2)
    feed.steps = [Page([newer], removed=["a", "unknown"]), Page([older])]
    report = await desk.refresh()
    assert [report[n] for n in ("status", "added", "updated", "removed")] == ["done", 0, 1, 1]
    assert (await found(), await found("newer"), feed.cursors) == (["b"], ["b"], [None, "1"])
    assert await store.read(lambda tx: tx.value("SELECT count(*) FROM drafts")) == 1


async def test_callers_in_any_process_share_the_running_refresh(desk, feed, store, monkeypatch):
    go = asyncio.Event()
    feed.steps = [Page([A], cursor="1", coverage="open requests"), go, Page([B])]
    assert (await desk.requests(Filters()))["partly_read_sources"][0]["last_success"] is None
    async with open_builtin(store, [feed]) as other:
        waiting = asyncio.gather(desk.refresher.share(None), other.refresher.share(None))
        await until(lambda: len(feed.steps) == 1)
        monkeypatch.setattr(builtin_desk, "REFRESH_PATIENCE", 0.1)
        assert (await desk.refresh())["status"] == "running"
        page = await desk.requests(Filters())
        assert page["partly_read_sources"][0]["read_so_far"] == "open requests"
        go.set()
        assert [report["status"] for report in await waiting] == ["done", "done"]
    assert feed.cursors == [None]
    assert "partly_read_sources" not in await desk.requests(Filters())


async def test_the_timer_refreshes_unasked(store, feed, monkeypatch):
    monkeypatch.setattr(states, "REFRESH_SECONDS", 0.01)
    async with open_builtin(store, [feed]) as desk:
        desk.refresher.start()
        await until(lambda: len(feed.cursors) > 2)


async def test_a_crash_resumes_from_the_last_whole_page_and_its_sweep(store, feed, found):
    feed.steps = [
        Page([A, B, C], cursor="1"),
        Page(present=["a"], cursor="2", begins_sweep=True),
        asyncio.Event(),
    ]
    async with open_builtin(store, [feed]) as desk:
        desk.refresher.start()
        await until(lambda: not feed.steps)
    await store.write(lambda tx: tx.execute("UPDATE duties SET lease_until = 0"))
    feed.steps = [Page([B], ends_sweep=True)]
    async with open_builtin(store, [feed]) as desk:
        assert (await desk.refresh())["removed"] == 1
    assert (feed.cursors[:2], await found(sort="oldest")) == ([None, "2"], ["a", "b"])


async def test_a_failing_source_is_stale_and_never_empty_and_is_tried_again(store, feed):
    healthy = Feed("healthy")
    async with open_builtin(store, [feed, healthy]) as desk:
        feed.steps, healthy.steps = [Page([A]), KeyError("secret")], [Page([B])]
        assert (await desk.refresh())["status"] == "failed"
        page = await desk.requests(Filters())
        (stale,) = page["stale_sources"]
        assert (page["total"], stale["name"], stale["error"]) == (2, "feed", "unexpected KeyError")
        assert stale["last_success"]
        assert (await desk.stats())["stale"]
        assert "stale_sources" in await desk.request("a")
        assert (await desk.refresh())["status"] == "done"

        feed.steps = [Failed(NotSent("rate limited", retry_after=600))]
        await desk.refresh()
        assert (await desk.refresh())["status"] == "failed"
        assert (len(feed.cursors), len(healthy.cursors)) == (3, 4)


async def test_a_source_that_nobody_refreshes_goes_stale(desk, store):
    await desk.refresh()
    sql = "UPDATE request_sources SET succeeded_at = succeeded_at - 3600"
    await store.write(lambda tx: tx.execute(sql))
    assert (await desk.stats())["stale"]


async def test_a_long_sync_takes_turns_until_it_is_finished(desk, feed, monkeypatch):
    monkeypatch.setattr(sync, "TURN_SECONDS", 0)
    feed.steps = [Page([A], cursor="1"), Page([B], cursor="2")]
    report = await desk.refresher.finish(lambda report: None)
    assert (report["status"], report["added"], feed.cursors[:3]) == ("done", 2, [None, "1", "2"])


async def test_a_turn_does_not_end_on_a_page_that_would_be_read_again(store, feed, monkeypatch):
    monkeypatch.setattr(sync, "TURN_SECONDS", 0)
    feed.steps = [Page([A], cursor="1"), Page([A], cursor="1"), Page([B], cursor="2"), Page([C])]
    await sync.Sync(store, feed).run()
    assert await sync.Sync(store, feed).run()
    assert feed.steps == [Page([C])]


async def test_a_sync_that_was_overtaken_writes_nothing(desk, feed, store, found):
    go = asyncio.Event()
    feed.steps = [go, Page([A], cursor="old")]
    frozen = asyncio.create_task(sync.Sync(store, feed).run())
    await until(lambda: feed.cursors)
    await sync.Sync(store, Feed()).run()
    go.set()
    await frozen
    assert await found() == []


async def test_reading_a_request_asks_its_source_first(desk, feed):
    def unreachable(request):
        raise Failed(NotSent("timeout"))

    feed.steps = [Page([A])]
    await desk.refresh()
    feed.now = lambda request: replace(request, body="New", updated_at=2)
    assert (await desk.request("a"))["body"] == "New"
    feed.now = unreachable
    assert "last copy" in (await desk.request("a"))["note"]
    feed.now = lambda request: None
    with pytest.raises(Failed, match="no request"):
        await desk.request("a")


async def test_reading_a_request_waits_out_a_rate_limit_too(desk, feed):
    def limited(request):
        calls.append(request)
        raise Failed(NotSent("rate limited", retry_after=600))

    feed.steps, feed.now, calls = [Page([A])], limited, []
    await desk.refresh()
    for _ in range(2):
        assert (await desk.request("a"))["stale_sources"][0]["error"] == "rate limited"
    assert len(calls) == 1


async def test_a_dropped_source_that_is_still_set_up_is_read_from_its_start(desk, feed, store):
    feed.steps = [Page([A], cursor="1")]
    await desk.refresh()
    assert await drop_source(store, "feed") == 1
    feed.steps = [Page([A])]
    assert ((await desk.refresh())["added"], feed.cursors) == (1, [None, None])
