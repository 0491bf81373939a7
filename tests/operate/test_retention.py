import pytest

from assistant.core import deliveries
from assistant.desk.builtin import drafts
from assistant.desk.builtin.importing import import_requests
from assistant.desk.request import Request
from assistant.operate import retention
from assistant.operate.erasure import erase
from assistant.sandbox import until
from tests.operate.scenes import DAY, column, question, unknown_effect

OLD = 40 * DAY


@pytest.mark.both_databases
async def test_only_whole_old_finished_conversations_go(store, monkeypatch):
    def stock(tx):
        for _ in range(5):
            question(tx, "long", age=OLD)
        question(tx, "dismissed", age=OLD, delivery="dismissed")
        question(tx, "failed job", age=OLD, state="failed")
        for state in ("ready", "unknown", "failed", "withheld"):
            question(tx, f"kept: {state}", age=OLD, delivery=state)
        question(tx, "kept: open", age=OLD, state="queued", delivery=None)
        unknown_effect(tx, question(tx, "kept: effect", age=OLD))
        question(tx, "kept: continued", age=OLD)
        question(tx, "last", age=OLD)
        question(tx, "kept: continued", age=DAY)
        drafts.save(tx, "key", "R1", "Dear customer")

    monkeypatch.setattr(retention, "BATCH", 3)
    await import_requests(store, [Request("R1", "A request")])
    await store.write(stock)
    assert await retention.remove_old(store, days=30) == 8
    lanes = await column(store, "SELECT lane FROM jobs")
    assert len(lanes) == 8
    assert all(lane.startswith("kept") for lane in lanes)
    assert await column(store, "SELECT body_md FROM drafts") == ["Dear customer"]


async def test_it_is_off_until_it_is_set(service, store):
    await store.write(question, age=4000 * DAY)
    await service.start()
    await until(lambda: column(store, "SELECT 1 FROM duties WHERE name = 'watch' AND runs > 0"))
    assert await column(store, "SELECT count(*) FROM jobs") == [1]
    await service.restart(ASSISTANT_RETENTION_DAYS="30")
    await until(lambda: store.read(lambda tx: not tx.value("SELECT count(*) FROM jobs")))


@pytest.mark.sqlite
async def test_a_decision_does_not_pass_to_the_row_that_inherits_an_id(store):
    job = await store.write(question, delivery="unknown")
    await store.write(deliveries.dismiss, 1, "mina")
    await store.write(erase, [job])
    await store.write(question, delivery="unknown")
    assert (await store.read(deliveries.case, 1)).decisions == []
