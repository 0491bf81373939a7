"""The real service, killed after each commit and on either side of each outside call."""

import itertools

import pytest

from assistant.review import records
from assistant.sandbox import tool_call
from tests.crash.victim import crash_once
from tests.review.conftest import CHANGE, answer, finding, may_read


@pytest.mark.slow
@pytest.mark.both_databases
@pytest.mark.timeout(900)
async def test_no_crash_pays_twice_posts_twice_or_hides_a_loss(sandbox, github, repo, env, store):
    def respond(request):
        is_first = len(request["messages"]) == 1 and may_read(request)
        return tool_call("read_context", path="app.py") if is_first else answer(finding())

    sandbox.model.respond = respond
    endings = set()
    for point in itertools.count(1):
        github.hook_url, hook_url = "", github.hook_url
        pull = await repo.open(CHANGE)
        pull.updated_at, github.hook_url = "2020-01-01T00:00:00Z", hook_url
        sandbox.model.requests.clear()

        async def deliver(pull=pull):
            await pull.announce("opened")
            return pull.statuses[-1] == 202

        died_at = await crash_once(env, store, point, deliver)
        pull.state = "closed"
        found = [r for r in await store.read(records.latest, 10) if r.number == pull.number]
        [review] = [one for one in found if one.state != "skipped"]
        turns = [len(request["messages"]) for request in sandbox.model.requests]
        assert turns in ([], [1], [1, 3]), died_at
        assert len(pull.reviews) == (review.post == "done"), died_at
        if review.state == "unknown":
            assert review.needs_a_person and review.usd, died_at
        else:
            assert (review.state, turns) == ("completed", [1, 3]), died_at
            assert review.post in ("done", "unknown"), died_at
        endings.add((review.state, review.post))
        if not died_at:
            break
    assert endings == {("completed", "done"), ("completed", "unknown"), ("unknown", "")}
