import asyncio
import json

import pytest

from assistant.core import budget, courier, inbox
from assistant.review import handler, records, terminal, wakes
from assistant.review.wakes import Cause, Wake
from assistant.sandbox import Failure
from assistant.sandbox.github.accounts import WORKFLOW_TOKEN
from assistant.settings.review import ReviewerSettings
from tests.review.conftest import CHANGE, answer, finding

TARGET = "acme/shop#1"


@pytest.fixture
async def pull(github, env):
    github.hook_url, hook_url = "", github.hook_url
    pull = await github.repo.open(CHANGE)
    github.hook_url = hook_url
    return pull


@pytest.mark.both_databases
async def test_a_review_is_printed_and_later_posted_for_one_payment(cli, sandbox, pull):
    sandbox.model.queue(answer(finding(body="Raises.\x1b[2J")))
    printed = await cli("review", TARGET, GITHUB_WEBHOOK_SECRET="", ASSISTANT_REVIEW_REPOS="")
    assert (printed.exit_code, pull.reviews) == (0, [])
    assert "Raises.\ufffd" in printed.stdout

    for _ in range(2):
        posted = await cli("review", "https://github.example/Acme/Shop/pull/1/files", "--post")
        assert (posted.exit_code, posted.stdout) == (0, printed.stdout)
    assert (len(sandbox.model.requests), len(pull.reviews)) == (1, 1)
    assert len(pull.reviews[0]["comments"]) == 1


@pytest.mark.sqlite
async def test_a_second_run_in_ci_pays_and_posts_nothing(cli, sandbox, github, pull):
    github.drop_next_reply("create_review")
    for folder in ("first", "second"):
        done = await cli(
            "review", TARGET, "--post", GITHUB_TOKEN=WORKFLOW_TOKEN, ASSISTANT_DATA_DIR=folder
        )
        assert done.exit_code == 0
    assert "has its review already" in done.stderr
    assert (len(sandbox.model.requests), len(pull.reviews)) == (1, 1)


async def test_a_run_without_a_result_fails_and_only_again_pays_again(cli, sandbox, pull):
    sandbox.model.queue("Not JSON.")
    for _ in range(2):
        done = await cli("review", TARGET, "--post")
        assert (done.exit_code, "--again" in done.stderr) == (1, True)
    assert len(sandbox.model.requests) == 1

    done = await cli("review", TARGET, "--post", "--again", "--json")
    assert json.loads(done.stdout)["post"] == "done"
    assert ["incomplete" in post["body"] for post in pull.reviews] == [True, False]


@pytest.mark.sqlite
async def test_a_notice_of_failure_on_the_pull_request_fails_a_second_run_in_ci(cli, sandbox, pull):
    sandbox.model.queue("Not JSON.")
    for folder in ("first", "second"):
        assert (await cli("review", TARGET, "--post", ASSISTANT_DATA_DIR=folder)).exit_code == 1
    assert len(sandbox.model.requests) == 1


async def test_it_takes_none_of_the_services_jobs(cli, sandbox, service, repo, pull, time_passes):
    await service.start(ASSISTANT_REVIEW_DEBOUNCE_SECONDS="180")
    await repo.open(CHANGE)
    await service.crash()
    await time_passes()
    await cli("review", TARGET)
    listed = json.loads((await cli("reviews", "list", "--json")).stdout)
    assert [(one["number"], one["state"]) for one in listed] == [(1, "completed"), (2, "queued")]


async def test_a_service_that_starts_meanwhile_leaves_it_alone(cli, sandbox, service, pull):
    hold = sandbox.model.hold_next()
    run = asyncio.create_task(cli("review", TARGET, "--json"))
    await hold.reached()
    await service.start()
    hold.release()
    assert json.loads((await run).stdout)["state"] == "completed"


async def test_the_next_run_ends_what_a_killed_one_left(cli, store, pull):
    wake = Wake(pull.repo.name, 2, Cause.TERMINAL)
    left = await store.write(wakes.submit, f"{wakes.TERMINAL}killed", wake)
    await cli("review", TARGET)
    assert await store.read(inbox.open_in_lane, left.lane) == []
    assert (await store.read(records.get, left.id)).reason == "interrupted"


async def test_an_error_of_our_own_is_not_called_a_crash(cli, pull, monkeypatch):
    monkeypatch.setattr(handler, "gather", None)
    assert "an internal error" in (await cli("review", TARGET)).stderr


async def test_what_stands_in_the_way_is_named(cli, sandbox, store, pull):
    assert "OWNER/REPO#NUMBER" in (await cli("review", "acme/shop")).stderr
    assert "does not exist" in (await cli("review", "acme/shop#9")).stderr
    assert "GITHUB_TOKEN" in (await cli("review", TARGET, GITHUB_TOKEN="wrong")).stderr
    await store.write(budget.halt)
    assert "assistant resume" in (await cli("review", TARGET)).stderr
    assert not sandbox.model.requests
    assert "No review needs" in (await cli("reviews", "list", "--open")).stdout


async def test_an_unknown_review_is_listed_shown_and_dismissed(cli, sandbox, pull):
    sandbox.model.queue(Failure(500))
    await cli("review", TARGET)
    assert "up to $" in (await cli("reviews", "list", "--open")).stdout
    assert "reviews retry|dismiss 1" in (await cli("reviews", "show", 1)).stdout
    await cli("reviews", "dismiss", 1)
    assert "No review needs" in (await cli("reviews", "list", "--open")).stdout
    assert "no review 7" in (await cli("reviews", "show", 7)).stderr


async def test_a_run_that_is_cut_off_while_it_pays_is_unknown(
    sandbox, store, client, model, env, pull
):
    hold = sandbox.model.hold_next()
    wake = Wake(pull.repo.name, pull.number, Cause.TERMINAL)
    run = asyncio.create_task(
        terminal.review(store, client, model, ReviewerSettings.load(env), wake)
    )
    await hold.reached()
    run.cancel()
    await asyncio.wait([run])
    assert [one.state for one in await store.read(records.needing_a_person)] == ["unknown"]


@pytest.mark.both_databases
async def test_a_refused_post_goes_out_on_a_later_run_without_paying(cli, sandbox, github, pull):
    github.fail_next("create_review", 403, times=2)
    runs = [await cli("review", TARGET, "--post") for _ in range(4)]
    assert [run.exit_code for run in runs] == [1, 1, 0, 0]
    assert (len(sandbox.model.requests), len(pull.reviews)) == (1, 1)
    listed = json.loads((await cli("deliveries", "list", "--json")).stdout)
    assert [one["state"] for one in listed] == ["done", "dismissed", "dismissed"]


async def test_a_post_that_is_unknown_fails_each_run_and_is_not_repeated(
    cli, github, pull, monkeypatch
):
    monkeypatch.setattr(courier, "LOOK_AGAIN_AFTER", (0,))
    github.swallow_next("create_review")
    for _ in range(2):
        done = await cli("review", TARGET, "--post")
        assert (done.exit_code, "The post is unknown" in done.stderr) == (1, True)
    assert github.calls.count("create_review") == 1


@pytest.mark.sqlite
async def test_a_change_of_lock_files_passes_in_ci_each_time(cli, github):
    github.hook_url = ""
    pull = await github.repo.open({"uv.lock": "version = 2\n"})
    for folder in ("first", "second"):
        assert (await cli("review", TARGET, "--post", ASSISTANT_DATA_DIR=folder)).exit_code == 0
    [post] = pull.reviews
    assert "Nothing was reviewed" in post["body"]


async def test_the_retry_of_a_review_that_was_only_printed_posts_nothing(
    cli, sandbox, service, settled, pull
):
    pull.updated_at = "2020-01-01T00:00:00Z"
    sandbox.model.queue(Failure(500))
    await cli("review", TARGET)
    await cli("reviews", "retry", 1)
    await service.start()
    assert ((await settled())[-1].state, pull.reviews) == ("completed", [])


async def test_a_paid_result_is_printed_during_a_billing_halt(cli, store, pull):
    printed = await cli("review", TARGET)
    await store.write(budget.halt)
    again = await cli("review", TARGET)
    assert (again.exit_code, again.stdout) == (0, printed.stdout)


async def test_doctor_names_a_repository_that_it_cannot_read(cli, repo, env):
    repos = f"{env['ASSISTANT_REVIEW_REPOS']},acme/gone"
    checks = json.loads((await cli("doctor", "--json", ASSISTANT_REVIEW_REPOS=repos)).stdout)
    known, gone = (check for check in checks if check["subject"] == "Reviews")
    assert (known["state"], gone["state"]) == ("ok", "fault")
    assert "no access" in gone["fix"]
