"""Inputs that have broken other reviewers."""

import pytest

from assistant.core import deliveries, outbox
from assistant.sandbox import Reply, tool_call
from assistant.sandbox.github.repository import OUTSIDER
from tests.review.conftest import CHANGE, answer, finding, opening


async def test_five_quick_pushes_cost_one_run_for_the_last(
    service, sandbox, github, repo, settled, store, time_passes
):
    await service.start(ASSISTANT_REVIEW_DEBOUNCE_SECONDS="180")
    pull = await repo.open(CHANGE)
    for number in range(5):
        await pull.push({"app.py": f"version = {number}\n"})
    waits = await store.read(lambda tx: tx.rows("SELECT not_before - created_at FROM jobs"))
    assert [round(row[0]) for row in waits] == [180] * 6
    assert "pull" not in github.calls

    await time_passes()
    assert [one.head for one in await settled()] == [pull.head.sha]
    [request] = sandbox.model.requests
    assert "version = 4" in opening(request)


async def test_a_push_and_a_command_during_a_run_are_queued(service, sandbox, repo, settled, store):
    hold = sandbox.model.hold_next()
    await service.start()
    pull = await repo.open(CHANGE)
    await hold.reached()
    await pull.push({"more.py": "x = 1\n"})
    other = await repo.open(CHANGE, author=OUTSIDER)
    await other.comment("/review")
    second = sandbox.model.hold_next()
    hold.release()
    await sandbox.until(lambda: store.read(deliveries.latest, outbox.State.WITHHELD, 1))
    second.release()

    found = await settled()
    assert [one.post for one in found[:2]] == ["dismissed", "done"]
    assert [post["commit_id"] for post in pull.reviews] == [pull.head.sha]
    assert "2 of 2 files" in pull.reviews[0]["body"]  # nobody saw the first, so it is no basis
    assert len(other.reviews) == 1


async def test_a_review_over_the_daily_cap_waits_and_spends_only_its_own(
    service, sandbox, github, repo, settled, waiting, store, time_passes
):
    sandbox.model.queue(Reply(answer(), usage={"output_tokens": 15_000}))
    await service.start(ASSISTANT_REVIEW_MAX_USD_PER_DAY="0.25")
    await repo.open(CHANGE)
    await settled()
    pull = await repo.open(CHANGE)
    await waiting("daily_budget")
    caps = await store.read(lambda tx: tx.rows("SELECT cap FROM spend"))
    assert ([row[0] for row in caps], len(sandbox.model.requests)) == (["reviews"], 1)

    github.calls.clear()
    await time_passes()
    put_back = "SELECT 1 FROM jobs WHERE state = 'queued' AND not_before > 0"
    await sandbox.until(lambda: store.read(lambda tx: tx.value(put_back)))
    assert not github.calls

    await store.write(lambda tx: tx.execute("UPDATE spend SET day = day - 1"))
    await time_passes()
    await pull.reviewed()


@pytest.mark.parametrize("change", ["rebase", "merge"])
async def test_a_rebase_or_a_merge_of_the_base_gets_a_full_review(
    service, sandbox, repo, settled, change
):
    sandbox.model.queue(answer(finding()))
    await service.start()
    pull = await repo.open(CHANGE)
    await settled()
    repo.commit({"theirs.py": "x = 1\n"})
    await (pull.push({"b.py": "y = 1\n"}, force=True) if change == "rebase" else pull.merge_main())

    assert (await settled())[-1].coverage == "full"
    second = opening(sandbox.model.requests[1])
    assert "return x / 0" in second
    assert "Earlier findings" not in second


async def test_a_second_review_repeats_no_inline_comment(service, sandbox, repo, settled):
    reworded = finding(line=3, title="Always raises")
    sandbox.model.queue(answer(finding()), answer(reworded, finding(line=1, title="Unused")))
    await service.start()
    pull = await repo.open(CHANGE)
    await settled()
    await pull.push({"app.py": "import os\n" + CHANGE["app.py"]}, force=True)

    second = await pull.reviewed(2)
    assert [comment["line"] for comment in second["comments"]] == [1]
    assert "Always raises, at `app.py:3`\n\nIt always raises." in second["body"]


async def test_a_finding_outside_the_diff_moves_into_the_body(service, sandbox, repo):
    outside = [finding(line=90, body="Far away."), finding("other.py", body="Elsewhere.")]
    sandbox.model.queue(answer(finding(), *outside))
    await service.start()
    post = await (await repo.open(CHANGE)).reviewed()
    assert [comment["line"] for comment in post["comments"]] == [2]
    assert "Far away." in post["body"]
    assert "Elsewhere." in post["body"]


@pytest.mark.parametrize(
    "final",
    [
        "Looks good to me.",
        '{"summary": "Fine."}',
        answer(finding(severity="high")),
        Reply(answer(), stop_reason="max_tokens"),
        Reply("No.", stop_reason="refusal"),
    ],
    ids=["prose", "no findings key", "severity", "cut", "declined"],
)
async def test_an_invalid_final_text_is_said_and_is_never_no_findings(
    service, sandbox, repo, settled, final
):
    # A valid answer in an earlier turn does not count.
    sandbox.model.queue(Reply(answer(), tool_call("read_context", path="app.py")), final)
    await service.start()
    pull = await repo.open(CHANGE)
    [review] = await settled()
    assert (review.state, review.coverage, review.needs_a_person) == ("incomplete", "partial", True)
    assert "Review incomplete" in pull.reviews[0]["body"]
    assert "findings" not in pull.reviews[0]["body"].lower()
    assert len(sandbox.model.requests) == 2


async def test_400_files_end_within_the_budget_with_the_unread_ones_listed(
    service, sandbox, repo, settled
):
    files = {f"src/m{n:03}.py": f"value_{n} = compute({n})\n" * 30 for n in range(400)}
    await service.start()
    pull = await repo.open(files)
    [review] = await settled()

    sent, body = opening(sandbox.model.requests[0]), pull.reviews[0]["body"]
    shown = {path for path in files if f'=== "{path}"' in sent}
    assert 120 * 1024 < len(sent.partition("# Diff\n")[2].encode()) <= 128 * 1024
    assert set(review.unread) == files.keys() - shown
    assert all(f"`{path}`" in body for path in review.unread)
    assert f"{len(shown)} of 400 files" in body
    assert review.coverage == "partial"
    assert review.usd < 2


async def test_a_later_push_is_reviewed_from_the_last_review_and_each_names_its_commit(
    service, sandbox, repo, settled
):
    three = [finding(line=n, title=f"Fault {n}") for n in (1, 2, 3)]
    verdicts = [("F1", "resolved"), ("F2", "still_present"), ("F99", "resolved")]
    previous = [{"id": id_, "verdict": verdict} for id_, verdict in verdicts]
    sandbox.model.queue(answer(*three), answer(finding("b.py", 1), previous=previous))
    await service.start()
    pull = await repo.open(CHANGE)
    first_head = pull.head.sha
    await settled()
    await pull.push({"b.py": "added = 1\n"})
    second = (await settled())[-1]

    sent = opening(sandbox.model.requests[1])
    assert "added = 1" in sent
    assert "return x / 0" not in sent
    assert f"Commit {first_head}." in pull.reviews[0]["body"]
    assert f"Commit {pull.head.sha}, the changes since {first_head}" in pull.reviews[1]["body"]
    for said in ("`resolved`: **F1", "`still_present`: **F2", "`uncertain`: **F3", "**F4 P1**"):
        assert said in second.text
    assert (second.coverage, "F99" in second.text) == ("partial", False)

    await pull.push({"c.py": "more = 1\n"})
    await settled()
    third = opening(sandbox.model.requests[2])
    assert [n for n in range(1, 6) if f'"id": "F{n}"' in third] == [2, 3, 4]
