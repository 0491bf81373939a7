import asyncio
import json
import math

import pytest

from assistant.core import courier, deliveries, inbox, outbox
from assistant.core.courier import Courier
from assistant.core.decisions import NotOpen
from assistant.core.effects import Ambiguous, Done, NotSent, Refused
from assistant.core.fresh import Fresh
from assistant.core.inbox import Submission
from assistant.sandbox import until

pytestmark = pytest.mark.both_databases


class Board:
    """A destination whose next answers are given as lists."""

    name = "board"

    def __init__(self):
        self.checks, self.sends, self.finds, self.sent = [], [], [], []

    async def may_send(self, delivery):
        return self.checks.pop(0) if self.checks else Done(None)

    async def send(self, delivery):
        self.sent.append(delivery.text)
        outcome = self.sends.pop(0) if self.sends else Done("post")
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def find(self, delivery):
        return self.finds.pop(0) if self.finds else Done(None)


def reply(tx, *parts, key="key"):
    job = inbox.accept(tx, Submission(key, "kind", "lane", "The question"))
    inbox.claim(tx, "kind", 1)
    inbox.end(tx, job, inbox.State.COMPLETED)
    address = {"channel": "C1", "thread_ts": "1.2", "link": "https://example.com/thread"}
    for part in parts:
        outbox.enqueue(tx, job, "board", address, part, part)


@pytest.fixture
async def board(store):
    board = Board()
    task = asyncio.create_task(Courier(store, board, 4).run())
    yield board
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)


@pytest.fixture
def reaches(query):
    async def reaches(*states):
        async def there():
            rows = await query("SELECT state FROM deliveries ORDER BY id")
            return tuple(state for (state,) in rows) == states

        await until(there)

    return reaches


@pytest.mark.parametrize(
    ("outcome", "state"),
    [(Ambiguous("reset"), "unknown"), (KeyError(), "unknown"), (Refused("gone"), "failed")],
)
async def test_a_post_is_not_repeated_nor_holds_its_lane(store, board, reaches, outcome, state):
    board.sends = [outcome]
    await store.write(reply, "a", "b")
    await reaches(state, "done")
    assert board.sent == ["a", "b"]


async def test_the_marker_settles_an_unknown_post_even_late(store, board, reaches, monkeypatch):
    monkeypatch.setattr(courier, "LOOK_AGAIN_AFTER", (0, 0))
    board.sends, board.finds = [Ambiguous("reset")], [Done(None), NotSent("down"), Done("post")]
    await store.write(reply, "a")
    await reaches("done")
    assert board.sent == ["a"]


async def test_a_part_that_was_turned_away_waits_and_keeps_its_place(store, board, reaches):
    board.sends = [Done("post"), NotSent("429", 0.05)]
    await store.write(reply, "a", "b", "c")
    await reaches("done", "done", "done")
    assert board.sent == ["a", "b", "b", "c"]


async def test_a_second_try_looks_for_the_marker_first(store, board, reaches):
    board.sends, board.finds = [NotSent("429", 0)], [Done("post")]
    await store.write(reply, "a")
    await reaches("done")
    assert board.sent == ["a"]


async def test_tries_are_bounded(store, board, reaches):
    board.sends = [NotSent("429", 0)] * 99
    await store.write(reply, "a")
    await reaches("failed")
    assert len(board.sent) == courier.MAX_TRIES


async def test_a_no_withholds_at_once_and_no_answer_after_an_hour(
    store, board, reaches, monkeypatch
):
    monkeypatch.setattr(courier, "HOLD_SECONDS", 0.05)
    board.checks = [Refused("public"), NotSent("down"), NotSent("down"), NotSent("down")]
    await store.write(reply, "a", "b", "c")
    await reaches("withheld", "withheld", "done")
    assert board.sent == ["c"]


async def test_a_post_in_flight_at_a_crash_is_unknown_and_its_courier_fenced_out(store, query):
    await store.write(reply, "a")
    (delivery,) = await store.write(outbox.claim, "board", 1)
    assert await store.write(outbox.begin_sending, delivery)
    await store.write(outbox.take_back, "board", 0)
    assert await query("SELECT state FROM deliveries") == [("delivering",)]  # its lease still runs
    await store.write(outbox.take_back, "board", math.inf)
    assert not await store.write(outbox.begin_sending, delivery)
    await store.write(outbox.release, delivery, outbox.State.READY, 0)
    assert await query("SELECT state FROM deliveries") == [("unknown",)]


async def test_pending_means_open_or_with_a_reply_on_its_way(store):
    await store.write(reply, "a", "b")
    await store.write(inbox.accept, Submission("open", "kind", "lane"))
    assert [await store.read(inbox.has_room, "kind", limit) for limit in (2, 3)] == [False, True]
    await store.write(lambda tx: tx.execute("UPDATE deliveries SET state = 'unknown'"))
    assert [await store.read(inbox.has_room, "kind", limit) for limit in (1, 2)] == [False, True]


@pytest.fixture
async def unknown(store, board, reaches):
    board.sends = [Ambiguous("reset")]
    await store.write(reply, "a\x1b[2J")
    await reaches("unknown")


async def test_a_resend_is_new_linked_checked_and_ordered_once(store, board, reaches, unknown):
    board.checks = [Refused("public")]
    orders = (store.write(deliveries.resend, 1, name) for name in ("ana", "ben"))
    outcomes = await asyncio.gather(*orders, return_exceptions=True)
    (new,) = (outcome for outcome in outcomes if not isinstance(outcome, NotOpen))
    await reaches("resent", "withheld")
    old = await store.read(deliveries.case, 1)
    assert (new.resend_of, len(old.decisions)) == (1, 1)
    assert new.marker == outbox.marker("key", new.part, 1) != old.delivery.marker


@pytest.mark.parametrize(
    ("action", "states"),
    [("confirm", ["done"]), ("dismiss", ["dismissed"]), ("resend", ["resent", "done"])],
)
async def test_an_operator_decides_once_from_the_terminal(cli, reaches, unknown, action, states):
    (listed,) = json.loads((await cli("deliveries", "list", "--state", "unknown", "--json")).output)
    assert (listed["channel"], listed["thread_ts"]) == ("C1", "1.2")
    assert (await cli("deliveries", action, listed["id"], SUDO_USER="ana")).exit_code == 0
    await reaches(*states)
    for other in ("confirm", "dismiss", "resend"):
        refused = await cli("deliveries", other, listed["id"])
        assert (refused.exit_code, f"is {states[0]}" in refused.output) == (1, True)
    assert f"ana: {action}" in (await cli("deliveries", "show", listed["id"])).output


async def test_a_look_from_the_terminal_decides_nothing(cli, unknown):
    assert "will look" in (await cli("deliveries", "look", 1, SUDO_USER="ana")).output
    shown = (await cli("deliveries", "show", 1)).output
    assert "1, unknown" in shown
    assert "ana: look again" in shown


async def test_show_gives_the_case_and_keeps_text_from_the_terminal(cli, unknown):
    shown = (await cli("deliveries", "show", 1)).output
    assert all(part in shown for part in ("The question", "reset", "https://example.com/thread"))
    assert "a\ufffd[2J" in shown
    assert "a\ufffd[2J" in (await cli("deliveries", "list")).output
    assert "no delivery 7" in (await cli("deliveries", "show", 7)).output


async def test_a_shared_look_up_never_began_before_its_caller_asked():
    began, gate = [], asyncio.Event()

    async def look_up():
        began.append(1)
        number = len(began)
        await gate.wait()
        return number

    fresh = Fresh(look_up)
    first = fresh()
    await until(lambda: began)
    later = [fresh(), fresh(), fresh()]
    later.pop().cancel()
    gate.set()
    assert await asyncio.gather(first, *later) == [1, 2, 2]
