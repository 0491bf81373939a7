import asyncio
import json
from urllib.parse import urlencode

import pytest

from assistant.github.pulls import Pull
from assistant.github.webhook import MAX_BYTES, event_of
from assistant.store import Unavailable


def payload(action="opened", repo="Acme/Shop", number=1, **more):
    fields = {"action": action, "repository": {"full_name": repo}}
    return json.dumps(fields | {"pull_request": {"number": number}} | more).encode()


@pytest.fixture
async def jobs(service, store):
    await service.start(ASSISTANT_REVIEW_DEBOUNCE_SECONDS="180", ASSISTANT_MAX_PENDING="1")
    return lambda: store.read(lambda tx: tx.value("SELECT count(*) FROM jobs"))


async def test_only_signed_events_of_allowed_repositories_make_a_job(github, jobs):
    for signature in ("", "sha256=" + "0" * 64, "sha256=é"):
        headers = {"X-Hub-Signature-256": signature}
        assert await github.deliver("pull_request", payload(), headers) == 401
    for body in (b"", b"[]", b"\xff", b"[" * 100_000, payload(number=2**70)):
        assert await github.deliver("pull_request", body) == 400
    assert (
        await github.deliver("pull_request", b"{}", {"Content-Length": f"{MAX_BYTES + 1}"}) == 413
    )
    assert await github.deliver("ping", b"{}") == 200
    assert await github.deliver("pull_request", payload(repo="acme/other")) == 200
    assert await github.deliver("pull_request", payload("edited", changes={"title": {}})) == 200
    assert await jobs() == 0

    form = urlencode({"payload": payload()}).encode()
    for body in (payload(), form, payload("edited", changes={"base": {}})):
        assert await github.deliver("pull_request", body) == 202
    assert await jobs() == 3


async def test_no_load_is_shed_and_a_redelivery_makes_no_second_job(github, jobs):
    sent = (
        github.deliver("pull_request", payload(number=n), {"X-GitHub-Delivery": f"id-{n}"})
        for n in [*range(1, 61)] * 2
    )
    assert set(await asyncio.gather(*sent)) == {202}
    assert await jobs() == 60
    assert not github.calls


async def test_an_event_that_was_not_committed_is_not_acknowledged(
    github, jobs, service, monkeypatch
):
    async def full(*args, **kwargs):
        raise Unavailable("The disk is full.")

    monkeypatch.setattr(service.parts.store, "write", full)
    assert await github.deliver("pull_request", payload()) == 500


async def test_recorded_payloads_are_taken_as_they_are(shared, github, service, store):
    await service.start(
        ASSISTANT_REVIEW_REPOS="Codertocat/Hello-World", ASSISTANT_REVIEW_DEBOUNCE_SECONDS="180"
    )
    accepted = []
    for path in sorted((shared / "github/webhooks").iterdir()):
        status = await github.deliver(path.name.partition(".")[0], path.read_bytes())
        assert status in (200, 202)
        accepted += [path.stem.removeprefix("pull_request.")] * (status == 202)
        if pull := json.loads(path.read_bytes()).get("pull_request"):
            assert Pull.model_validate(pull).number == 2
    assert accepted == ["opened", "opened.null_body", "ready_for_review", "synchronize"]


def test_a_recorded_comment_is_a_command_only_on_a_pull_request(shared):
    recorded = json.loads((shared / "github/webhooks/issue_comment.created.json").read_bytes())
    recorded["comment"]["body"] = "/review"
    assert not event_of("issue_comment", "1", json.dumps(recorded).encode())
    recorded["issue"]["pull_request"] = {}
    assert event_of("issue_comment", "1", json.dumps(recorded).encode()).asked_by == "Codertocat"
