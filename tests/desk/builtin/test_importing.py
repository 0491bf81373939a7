import asyncio
import random
import threading
from collections import Counter
from dataclasses import replace

import pytest

from assistant.desk.builtin import erasing, records, staging
from assistant.desk.builtin.comparison import Summary
from assistant.desk.builtin.importing import drop_source, import_requests
from assistant.desk.contract import Filters, NewDraft
from assistant.desk.request import Request
from assistant.errors import Problem
from assistant.sandbox import until
from assistant.store import facts

DAY = 86_400


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(records, "BATCH_ROWS", 2)


@pytest.fixture
def seen(builtin):
    """All that a reader can tell."""

    async def seen():
        stats = await builtin.stats()
        pages = [await builtin.requests(Filters(query=query)) for query in ("", "old", "new")]
        return pages, {name: stats[name] for name in ("total", "open", "by_status", "by_label")}

    return seen


@pytest.fixture
def rows(store):
    return lambda: store.read(lambda tx: tx.value("SELECT count(*) FROM request_documents"))


def many(word, numbers):
    return [Request(f"r{n}", word, status=word, labels=(word,)) for n in numbers]


def pausing(requests, go):
    yield from requests
    go.wait(10)


async def test_the_summary_counts_and_a_dry_run_changes_nothing(fill, seen):
    assert await fill(*many("old", range(4))) == Summary(added=4)
    before, file = await seen(), [*many("old", [0]), *many("new", [1, 7])]
    expected = Summary(added=1, updated=1, unchanged=1, removed=2)
    assert await fill(*file, replace=True, dry_run=True) == expected
    assert await seen() == before
    assert await fill(*file, replace=True) == expected
    assert await fill(*file, replace=True) == Summary(unchanged=3)


@pytest.mark.both_databases
async def test_a_file_that_fails_at_its_end_leaves_nothing(fill, store, seen, rows):
    def failing():
        yield from many("new", range(2, 9))
        raise Problem("Row 8 is bad.")

    await fill(*many("old", range(4)))
    before = await seen()
    with pytest.raises(Problem, match="Row 8"):
        await import_requests(store, failing())
    await fill()
    assert (await seen(), await rows()) == (before, 4)


@pytest.mark.both_databases
async def test_readers_never_see_half_and_a_stalled_import_is_taken_over(fill, store, seen, rows):
    await fill(*many("old", range(4)))
    before, go, waits = await seen(), threading.Event(), []
    file = pausing(many("new", range(2, 8)), go)
    stalled = asyncio.create_task(import_requests(store, file, replace=True))

    async def all_staged():
        return await rows() == 10

    await until(all_staged)
    assert await seen() == before
    dry = await fill(*many("new", [3, 7]), replace=True, dry_run=True)
    assert dry == Summary(added=1, updated=1, removed=3)

    second = asyncio.create_task(fill(*many("old", [0]), on_wait=lambda: waits.append(1)))
    await until(lambda: waits)
    await store.write(facts.remove, staging.LEASE)  # as if its process had died
    assert await second == Summary(unchanged=1)
    go.set()
    with pytest.raises(Problem, match="another took over"):
        await stalled
    assert (await seen(), await rows()) == (before, 4)


@pytest.mark.both_databases
async def test_the_statistics_agree_with_the_list_through_any_changes(store, builtin):
    def file(fails):
        for n in dice.sample(range(12), 6):
            status, labels = dice.choice("abc"), tuple(dice.sample("xyz", dice.randrange(3)))
            yield Request(f"r{n}", "Title", status=status, is_open=status != "c", labels=labels)
        if fails:
            raise Problem("Bad row.")

    dice = random.Random(1)
    for turn in range(10):
        run = import_requests(store, file(turn % 3 == 2), replace=turn % 4 == 3)
        await asyncio.gather(run, return_exceptions=True)
        items = (await builtin.requests(Filters()))["items"]
        stats = await builtin.stats()
        assert stats["total"] == len(items) > 0
        assert stats["open"] == sum(item["status"] != "c" for item in items)
        labels = Counter(label for item in items for label in item.get("labels", ()))
        assert {label: n["total"] for label, n in stats["by_label"].items()} == labels
        if turn % 4 == 0:
            await store.write(erasing.erase, items[0]["id"])


async def test_ids_fit_the_tools_and_never_change_hands(fill, found, builtin, store):
    keys = ["1042", "#1042", "acme/shop#7", "문의 3", "x" * 65, "x" * 66, "???"]
    await fill(*(Request(key, "Title") for key in keys))
    ids = await found(sort="oldest")
    assert [ids[0], *ids[2:4]] == ["1042", "acme-shop-7", "문의-3"]
    assert len({NewDraft(item_id=item_id, body_md="Hi").item_id for item_id in ids}) == len(keys)

    await builtin.save_draft("key", NewDraft(item_id="1042", body_md="Hi"))
    assert await drop_source(store, "file") == len(keys)
    await fill(Request("1042", "Another system's"), source="file:jira")
    assert await found() != ["1042"]
    await fill(*(Request(key, "Title") for key in reversed(keys)))
    assert sorted(await found("title")) == sorted(ids)
    assert len((await builtin.request("1042"))["drafts"]) == 1


async def test_of_two_rows_with_one_id_the_later_wins_or_the_file_is_refused(fill, found, rows):
    early, late = Request("r", "early", updated_at=1), Request("r", "late", updated_at=2)
    for file in ([early, late], [late, early, late], [early, early, late]):
        assert (await fill(*file)).repeated == len(file) - 1
        assert (await found("late"), await found("early"), await rows()) == (["r"], [], 1)
    with pytest.raises(Problem, match="Two different rows have the id 'x'"):
        await fill(Request("x", "One"), Request("x", "Two"))
    with pytest.raises(Problem, match="Two different rows"):  # number 7 of two repositories
        await fill(*(Request("7", "Crash", created_at=n, updated_at=n) for n in (1, 2)))


async def test_an_older_export_does_not_undo_a_newer_one(fill, found):
    was_open = Request("1", "Refund", created_at=DAY, updated_at=2 * DAY)
    await fill(replace(was_open, is_open=False, updated_at=3 * DAY))
    assert (await fill(was_open), await found(state="open")) == (Summary(older=1), [])
    assert await fill(was_open, replace=True) == Summary(updated=1)
    in_another_zone = replace(was_open, created_at=DAY - 3600, updated_at=2 * DAY - 3600)
    assert await fill(in_another_zone) == Summary(updated=1)


@pytest.mark.parametrize("dates", [(None, None), (DAY, 2 * DAY)])
async def test_the_next_sheets_row_1_takes_neither_the_place_nor_the_drafts(fill, builtin, dates):
    await fill(Request("1", "Refund", "Charged twice", created_at=dates[0]))
    other = Request("1", "Login", "Locked out", created_at=dates[1])
    with pytest.raises(Problem, match="--source NAME"):
        await fill(other)
    await builtin.save_draft("key", NewDraft(item_id="1", body_md="Dear Ann"))
    with pytest.raises(Problem, match="--source NAME"):
        await fill(other, replace=True)


async def test_another_systems_file_does_not_overwrite_the_same_ids(fill, found):
    await fill(Request("1", "Refund", created_at=DAY))
    other = Request("1", "Login", created_at=90 * DAY)
    with pytest.raises(Problem, match="--source NAME"):
        await fill(other)
    assert await fill(other, source="file:jira", replace=True) == Summary(added=1)
    assert await fill(Request("1", "Refund, renamed", created_at=DAY)) == Summary(updated=1)
    assert len(await found()) == 2


@pytest.mark.both_databases
async def test_text_that_no_database_takes_is_replaced(fill, builtin):
    await fill(Request("r", "a\x00b", "\ud800", labels=("\x00",), fields={"\x00": "\udfff"}))
    request = await builtin.request("r")
    assert (request["title"], request["body"]) == ("a\ufffdb", "\ufffd")


@pytest.mark.sqlite
async def test_an_erased_request_leaves_no_trace_and_does_not_come_back(fill, store, builtin):
    secret = Request("#9", "zzyzx", "zzyzx", assignee="zzyzx", labels=("zzyzx",))
    await fill(*many("old", range(5)), secret)
    await builtin.save_draft("key", NewDraft(item_id="9", body_md="zzyzx"))
    assert await store.write(erasing.erase, "#9") == erasing.Erased("9", drafts=1)
    await erasing.scrub(store)
    await store.alone(lambda database: database.execute("PRAGMA wal_checkpoint(TRUNCATE)").close())
    assert b"zyzx" not in store.path.read_bytes()
    assert await fill(secret) == Summary(erased=1)
