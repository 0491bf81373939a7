"""Operating the reviewer, which here runs without Slack."""

import asyncio

import pytest

from assistant.operate import retention
from assistant.review import records
from assistant.sandbox import Failure, until
from tests.operate.scenes import all_sent, column
from tests.review import conftest as reviewer
from tests.review.conftest import CHANGE

env, github, repo = reviewer.env, reviewer.github, reviewer.repo


@pytest.mark.both_databases
async def test_an_unknown_review_outlives_retention_and_is_retried_once(sandbox, repo, store, mina):
    sandbox.model.queue(Failure(500))
    pull = await repo.open(CHANGE | {"package-lock.json": "{}\n"})
    (lost,) = await until(lambda: store.read(records.needing_a_person))
    await all_sent(store)
    assert await retention.remove_old(store, days=0) == 0
    assert "Review again" in (await mina.get("/")).text

    await asyncio.gather(*(mina.decide(f"review/{lost.id}/retry") for _ in range(2)))
    await pull.reviewed()
    await all_sent(store)

    assert len(sandbox.model.requests) == 2
    (newest,) = await store.read(records.latest, 1)
    assert "1 of 2 files" in (await mina.get("/reviews")).text
    assert "package-lock.json" in (await mina.get(f"/reviews/{newest.id}")).text
    assert "Model call" in (await mina.get(f"/conversations/{newest.id}")).text
    assert "Nothing needs you" in (await mina.get("/")).text


@pytest.mark.sqlite
@pytest.mark.parametrize("paying", [False, True])
async def test_a_review_unfinished_in_a_backup_is_not_paid_again(
    sandbox,
    github,
    service,
    cli,
    paying,
):
    hold = sandbox.model.hold_next() if paying else github.hold_next("files")
    await service.start()
    pull = await github.repo.open(CHANGE)
    await hold.reached()
    await cli("backup", "backup.db")
    hold.release()
    await pull.reviewed()
    await service.crash()

    assert (await cli("restore", "backup.db")).exit_code == 0
    await service.start()
    await all_sent(service.parts.store)

    states = await column(service.parts.store, "SELECT state FROM reviews ORDER BY job_id")
    assert states[0] == ("unknown" if paying else "skipped")
    assert (len(sandbox.model.requests), len(pull.reviews)) == (1, 1)
