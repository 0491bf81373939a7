"""A snapshot is paid for once, whatever happens."""

import shutil

import pytest

from assistant.core import budget
from assistant.review import records
from assistant.sandbox import Failure, Reply, tool_call
from assistant.sandbox.github.sample import open_sample, with_scripted_review
from tests.review.conftest import CHANGE, answer, finding


@pytest.mark.both_databases
async def test_a_pull_request_gets_one_review_that_says_what_it_is(
    service, sandbox, github, settled
):
    sandbox.model.respond = with_scripted_review(sandbox.model.respond)
    await service.start()
    pull = await open_sample(github)
    [review] = await settled()

    [post] = pull.reviews
    assert pull.statuses == [202]
    assert (post["state"], post["commit_id"]) == ("COMMENTED", pull.head.sha)
    assert post["body"].startswith("**This is a static review")
    for said in ("leave to merge", pull.head.sha, "1 of 2 files", "(lock file): `uv.lock`"):
        assert said in post["body"]
    assert f"Estimated cost: ${review.usd:.3f}" in post["body"]
    assert "Whether every caller" in post["body"]
    assert [(c["path"], c["line"]) for c in post["comments"]] == [("shop/refunds.py", 2)]
    assert (review.state, review.coverage, review.post) == ("completed", "partial", "done")
    assert len(sandbox.model.requests) == 2
    assert not sandbox.model.rejections


async def test_more_events_for_a_snapshot_pay_nothing(service, sandbox, repo, settled):
    await service.start()
    pull = await repo.open(CHANGE)
    await settled()
    await pull.set("closed")
    await pull.set("reopened")
    await pull.comment("/review")

    assert [one.reason for one in await settled()] == ["", *["already_reviewed"] * 2]
    assert (len(sandbox.model.requests), len(pull.reviews)) == (1, 1)


async def test_a_draft_that_becomes_ready_is_reviewed(service, sandbox, repo, settled):
    await service.start()
    pull = await repo.open(CHANGE, draft=True)
    assert [one.reason for one in await settled()] == ["draft"]
    await pull.set("ready_for_review")
    await pull.reviewed()
    assert len(sandbox.model.requests) == 1


async def test_another_base_or_policy_is_another_snapshot(service, sandbox, repo, settled):
    await service.start()
    pull = await repo.open(CHANGE)
    await settled()
    await pull.retarget("release", repo.commit({"notes.py": "x = 1\n"}))
    await settled()
    await service.restart(ASSISTANT_REVIEW_EXCLUDE="*.snap")
    await pull.comment("/review")
    await settled()
    assert (len(sandbox.model.requests), len(pull.reviews)) == (3, 3)


@pytest.mark.parametrize("action", ["closed", "converted_to_draft"])
async def test_the_pull_request_is_read_again_just_before_paying(
    service, sandbox, github, settled, action
):
    hold = github.hold_next("statuses")
    await service.start()
    pull = await github.repo.open(CHANGE)
    await hold.reached()
    await pull.set(action)
    hold.release()
    assert [one.state for one in await settled()] == ["skipped"]
    assert not sandbox.model.requests


async def test_a_head_that_moves_while_it_is_read_is_not_paid_for(
    service, sandbox, github, settled
):
    hold = github.hold_next("statuses")
    await service.start()
    pull = await github.repo.open(CHANGE)
    await hold.reached()
    github.hook_url = ""
    await pull.push({"app.py": "pass\n"})
    hold.release()
    assert [one.head for one in await settled()] == [pull.head.sha]
    assert len(sandbox.model.requests) == 1


@pytest.mark.both_databases
async def test_a_lost_result_is_unknown_until_a_person_retries(
    service, sandbox, repo, settled, cli
):
    sandbox.model.queue(Reply(answer(), reset=True))
    await service.start()
    pull = await repo.open(CHANGE)
    [lost] = await settled()
    await pull.comment("/review")
    await settled()
    assert (lost.state, lost.needs_a_person) == ("unknown", True)
    assert (len(sandbox.model.requests), pull.reviews) == (1, [])

    assert (await cli("reviews", "retry", lost.id)).exit_code == 0
    assert "needs no decision" in (await cli("reviews", "retry", lost.id)).output
    assert (await settled())[-1].state == "completed"
    assert (len(sandbox.model.requests), len(pull.reviews)) == (2, 1)


async def test_a_lost_result_stays_used_up_after_retention(service, sandbox, repo, settled, store):
    sandbox.model.queue(Failure(500))
    await service.start()
    pull = await repo.open(CHANGE)
    await settled()
    await store.write(lambda tx: tx.execute("DELETE FROM jobs"))
    await pull.comment("/review")
    assert [one.reason for one in await settled()] == ["already_paid"]
    assert len(sandbox.model.requests) == 1


async def test_a_retry_does_not_pay_for_a_snapshot_that_has_its_review(
    service, sandbox, repo, settled, store, time_passes
):
    sandbox.model.queue(Failure(500))
    await service.start()
    pull = await repo.open(CHANGE)
    [lost] = await settled()
    await service.restart(ASSISTANT_REVIEW_DEBOUNCE_SECONDS="180")
    await pull.push({"app.py": "pass\n"})
    await store.write(records.retry, lost.id, "kim")
    await time_passes()
    assert [one.state for one in await settled()] == ["unknown", "completed", "skipped"]
    assert len(sandbox.model.requests) == 2


async def test_a_crash_before_paying_loses_nothing(service, sandbox, github, settled):
    hold = github.hold_next("files")
    await service.start()
    await github.repo.open(CHANGE)
    await hold.reached()
    await service.restart()
    assert [one.state for one in await settled()] == ["completed"]


async def test_a_crash_after_paying_is_unknown(service, sandbox, repo, settled):
    hold = sandbox.model.hold_next()
    await service.start()
    await repo.open(CHANGE)
    await hold.reached()
    await service.restart()
    assert [one.state for one in await settled()] == ["unknown"]
    assert len(sandbox.model.requests) == 1


@pytest.mark.sqlite
async def test_our_marker_protects_a_database_that_has_forgotten(service, sandbox, repo, env):
    await service.start()
    pull = await repo.open(CHANGE)
    await pull.reviewed()
    await service.crash()
    shutil.rmtree(env["ASSISTANT_DATA_DIR"])
    await service.start()
    await pull.comment("/review")

    async def reasons():
        found = await service.parts.store.read(records.latest, 9)
        return [one.reason for one in found] == ["already_reviewed"]

    await sandbox.until(reasons)
    assert len(sandbox.model.requests) == 1


async def test_a_marker_that_somebody_else_pasted_is_ignored(
    service, sandbox, repo, settled, store
):
    await service.start()
    pull = await repo.open(CHANGE)
    await settled()
    pull.reviews[0]["user"] = {"login": "oscar", "id": 5, "type": "User"}
    await store.write(lambda tx: tx.execute("DELETE FROM jobs"))
    await store.write(lambda tx: tx.execute("DELETE FROM spent_snapshots"))
    await pull.comment("/review")
    assert [one.post for one in await settled()] == ["done"]


async def test_a_billing_refusal_makes_all_reviews_wait_for_resume(
    service, sandbox, repo, settled, waiting, cli, time_passes
):
    sandbox.model.queue(Failure(402))
    await service.start()
    first = await repo.open(CHANGE)
    await waiting("billing_halt")
    second = await repo.open(CHANGE)
    await waiting("billing_halt")
    assert len(sandbox.model.requests) == 1

    await cli("resume")
    await time_passes()
    await settled()
    assert (len(first.reviews), len(second.reviews)) == (1, 1)


async def test_a_billing_refusal_after_a_paid_turn_is_not_paid_for_again(
    service, sandbox, repo, settled, store
):
    sandbox.model.queue(tool_call("read_context", path="app.py"), Failure(402))
    await service.start()
    pull = await repo.open(CHANGE)
    assert [(one.state, one.reason) for one in await settled()] == [("incomplete", "billing_halt")]
    assert "Review incomplete" in pull.reviews[0]["body"]
    assert await store.read(budget.halted_since)


async def test_a_busy_model_costs_nothing_and_the_review_waits(service, sandbox, repo, settled):
    busy = Failure(429, headers={"retry-after": "0.1"})
    sandbox.model.queue(busy, tool_call("read_context", path="app.py"), busy)
    await service.start()
    await repo.open(CHANGE)
    assert [one.state for one in await settled()] == ["completed"]
    assert len(sandbox.model.usages) == 2


async def test_a_rate_limit_of_github_is_waited_out_in_the_inbox(
    service, github, settled, waiting, time_passes
):
    github.rate_limit_next("files", retry_after=3_000)
    await service.start()
    await github.repo.open(CHANGE)
    await waiting("rate limit")
    await time_passes()
    assert [one.state for one in await settled()] == ["completed"]


async def test_a_refusal_before_paying_fails_visibly_and_uses_nothing_up(
    service, sandbox, github, settled
):
    github.fail_next("files", 403)
    sandbox.model.queue(Failure(401))
    await service.start()
    pull = await github.repo.open(CHANGE)
    await pull.comment("/review")
    found = await settled()
    assert [(one.state, one.usd, one.needs_a_person) for one in found] == [("failed", 0, True)] * 2
    assert "permission" in found[0].why

    await pull.comment("/review")
    found = await settled()
    assert found[-1].state == "completed"
    assert not any(one.needs_a_person for one in found)


@pytest.mark.both_databases
async def test_reviews_run_one_at_a_time(service, sandbox, repo, settled, store):
    hold = sandbox.model.hold_next()
    await service.start()
    for _ in range(3):
        await repo.open(CHANGE)
    await hold.reached()
    assert [one.state for one in await store.read(records.latest, 9)].count("running") == 1
    hold.release()
    assert [one.state for one in await settled()] == ["completed"] * 3


@pytest.mark.sqlite
async def test_no_source_diff_or_thinking_reaches_the_disk_or_the_log(
    service, sandbox, repo, settled, tmp_path, caplog
):
    caplog.set_level("DEBUG", "assistant")
    repo.commit({"lib.py": "CANARY_context = 1\n", "REVIEW.md": "CANARY rule"})
    thought = {"type": "thinking", "thinking": "CANARY thought"}
    read = Reply(thought, "CANARY note", tool_call("read_context", path="lib.py"))
    sandbox.model.queue(read, answer(finding(line=1)))
    await service.start()
    await repo.open({"app.py": "CANARY_diff = 1\n"}, title="CANARY title", body="CANARY body")
    await settled()

    assert str(sandbox.model.requests[-1]).count("CANARY") == 7
    assert not sandbox.model.rejections  # so the signed thinking came back unchanged
    stored = b"".join(f.read_bytes() for f in (tmp_path / "data").rglob("*") if f.is_file())
    assert b"Division by zero" in stored
    assert b"CANARY" not in stored
    assert "CANARY" not in str([vars(record) for record in caplog.records])
