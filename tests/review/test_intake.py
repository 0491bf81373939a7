"""Who gets a review, and what is found after downtime."""

import pytest

from assistant.review import intake
from assistant.sandbox import until
from assistant.sandbox.github.repository import OUTSIDER, READER
from assistant.settings import SettingsError
from assistant.settings.service import Settings
from assistant.store import facts
from tests.review.conftest import CHANGE


@pytest.mark.parametrize("author", [OUTSIDER, READER])
async def test_without_write_access_it_takes_a_writers_command(
    service, sandbox, repo, settled, author
):
    await service.start()
    pull = await repo.open(CHANGE, author=author)
    await pull.comment("/review", author)
    await pull.comment("Should we /review this?")
    assert [one.reason for one in await settled()] == ["no_write_access"] * 2

    await pull.comment(" /Review\r\nplease")
    await pull.reviewed()
    await pull.push({"more.py": "x = 1\n"})  # the command was for what was there
    assert (await settled())[-1].reason == "no_write_access"
    assert len(sandbox.model.requests) == 1


async def test_a_look_up_of_access_that_fails_is_never_a_yes(
    service, sandbox, github, settled, waiting, time_passes
):
    github.fail_next("permission", 500)
    github.fail_next("permission", 403, times=2)
    await service.start()
    pull = await github.repo.open(CHANGE, author=OUTSIDER)
    await waiting("http_500")
    await pull.comment("/review", OUTSIDER)
    await time_passes()
    assert [one.reason for one in await settled()] == ["no_write_access"] * 2


@pytest.mark.both_databases
async def test_after_downtime_what_changed_is_reviewed_and_nothing_else(
    sandbox, github, repo, service, settled, store, client
):
    github.hook_url, hook_url = "", github.hook_url
    old = await repo.open(CHANGE)
    old.updated_at = "2020-01-01T00:00:00Z"
    github.hook_url = hook_url
    await service.start()
    pushed, untouched = await repo.open(CHANGE), await repo.open(CHANGE)
    outsiders = await repo.open(CHANGE, author=OUTSIDER)
    await settled()
    await service.crash()

    await pushed.push({"more.py": "x = 1\n"})
    await outsiders.comment("/review")
    new, draft = await repo.open(CHANGE), await repo.open(CHANGE, draft=True)
    await service.start()
    await outsiders.reviewed()
    known = len(await settled())
    counts = [len(pull.reviews) for pull in (old, pushed, untouched, outsiders, new, draft)]
    assert counts == [0, 2, 1, 1, 1, 0]

    await intake.CatchUp(store, client, [repo.name], 0).run()
    assert len(await settled()) == known


async def test_a_catch_up_that_fails_looks_at_the_same_time_again(github, repo, store, client):
    catch_up = intake.CatchUp(store, client, [repo.name], 0)
    await catch_up.run()
    await store.write(lambda tx: tx.execute("UPDATE facts SET value = '1000000000'"))
    (await repo.open(CHANGE)).updated_at = "2020-01-01T00:00:00Z"
    github.fail_next("pulls", 502)
    await catch_up.run()
    await catch_up.run()
    assert await store.read(lambda tx: tx.value("SELECT count(*) FROM reviews")) == 1


def test_the_settings_name_every_problem():
    wrong = {"ASSISTANT_REVIEW_REPOS": "shop", "ASSISTANT_REVIEW_MAX_SECONDS": "5"}
    with pytest.raises(SettingsError) as raised:
        Settings.load({"GITHUB_WEBHOOK_SECRET": "s", "ANTHROPIC_API_KEY": "k"} | wrong)
    for name in ("OWNER/NAME", "ASSISTANT_REVIEW_MAX_SECONDS", "GITHUB_TOKEN"):
        assert name in str(raised.value)


async def test_an_expired_token_asks_for_a_person_and_catch_up_makes_up_for_it(
    service, github, repo, settled, store, client
):
    await service.start()
    await until(lambda: store.read(facts.get, f"review_caught_up:{repo.name}"))
    github.fail_next("pull", 401)
    pull = await repo.open(CHANGE)
    [review] = await settled()
    assert (review.state, review.needs_a_person) == ("failed", True)
    assert "GITHUB_TOKEN" in review.why

    await intake.CatchUp(store, client, [repo.name], 0).run()
    await pull.reviewed()
    assert not any(one.needs_a_person for one in await settled())
