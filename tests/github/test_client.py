import time

import httpx
import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import rsa

from assistant.core.effects import Ambiguous, Done, Failed, NotSent, Refused
from assistant.errors import Problem
from assistant.github import outcomes
from assistant.github.client import open_github
from assistant.sandbox import free_port
from assistant.sandbox.github.accounts import APP_ID, APP_SLUG
from assistant.sandbox.github.repository import user
from assistant.settings.github import GitHubSettings

REVIEW = {"event": "COMMENT", "body": "Read."}


@pytest.mark.parametrize(
    ("status", "headers", "text", "failure"),
    [
        (403, {"retry-after": "7"}, "", NotSent("rate_limited", 7)),
        (403, {}, "You have exceeded a secondary rate limit", NotSent("rate_limited", 60)),
        (429, {}, "", NotSent("rate_limited", 60)),
        (403, {"x-ratelimit-remaining": "9"}, "Resource not accessible", Refused("forbidden")),
        (401, {}, "", NotSent("bad_credentials")),
        (301, {"location": "/elsewhere"}, "", Refused("moved")),
        (422, {}, "", Refused("invalid")),
        (502, {"retry-after": "7"}, "", Ambiguous("http_502")),
    ],
)
def test_each_reply_has_its_outcome(status, headers, text, failure):
    assert outcomes.failure_of(httpx.Response(status, headers=headers, text=text)) == failure


def test_a_used_up_limit_is_waited_for_until_its_reset():
    headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": f"{time.time() + 900:.0f}"}
    failure = outcomes.failure_of(httpx.Response(403, headers=headers))
    assert failure.retry_after == pytest.approx(900, abs=30)


async def test_pages_are_followed_up_to_a_limit_and_only_on_this_host(client, github, repo):
    github.page_size = 2
    await repo.open({f"{number}.py": "x\n" for number in range(5)})
    pages = [page async for page in client.pages(repo.name, "pulls/1/files")]
    assert [len(page.data) for page in pages] == [2, 2, 1]
    same = [page.data async for page in client.pages(repo.name, "pulls/1/files", pages[0].etag)]
    assert same == [None]
    with pytest.raises(Failed, match="too_many_pages"):
        [page async for page in client.pages(repo.name, "pulls/1/files", limit=2)]
    with pytest.raises(Failed, match="another_host"):
        await client.follow(repo.name, f"http://127.0.0.1:{free_port()}/next")


async def test_a_connection_that_is_refused_sent_nothing(github):
    nobody = {"GITHUB_API_URL": f"http://127.0.0.1:{free_port()}"}
    async with open_github(GitHubSettings.load(nobody)) as client:
        assert await client.create("a/b", "pulls/1/reviews", REVIEW) == NotSent("connection_failed")


async def test_an_app_signs_in_for_one_repository_and_again_after_a_401(github, repo):
    key = rsa.generate_private_key(65537, 2048)
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    github.accounts.public_key = key.public_key().public_bytes(
        pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo
    )
    app = {"GITHUB_APP_ID": APP_ID, "GITHUB_APP_PRIVATE_KEY": private.decode().replace("\n", "\\n")}
    pull = await repo.open({"a.py": "x\n"})
    async with open_github(GitHubSettings.load({"GITHUB_API_URL": github.url} | app)) as client:
        github.fail_next("grant", 500)
        assert await client.create(repo.name, "pulls/1/reviews", REVIEW) == NotSent("http_500")
        await client.get(repo.name, "pulls/1")
        await client.get(repo.name, "pulls/1")
        github.accounts.tokens.clear()
        assert isinstance(await client.create(repo.name, "pulls/1/reviews", REVIEW), Done)

        assert github.accounts.grants == [{"repositories": ["shop"]}] * 2
        assert [await client.is_us(review["user"]) for review in pull.reviews] == [True]
        for other in (user(APP_SLUG), user("other[bot]"), None):
            assert not await client.is_us(other)


async def test_a_path_in_place_of_the_key_is_explained(github):
    app = {"GITHUB_APP_ID": APP_ID, "GITHUB_APP_PRIVATE_KEY": "key.pem"}
    with pytest.raises(Problem, match="PRIVATE_KEY_FILE"):
        async with open_github(GitHubSettings.load(github.environment() | app)):
            pass


def test_the_permission_that_a_403_asks_for_is_logged(caplog):
    headers = {"X-Accepted-GitHub-Permissions": "pull_requests=write"}
    assert outcomes.failure_of(httpx.Response(403, headers=headers)) == Refused("forbidden")
    assert [record.needed for record in caplog.records] == ["pull_requests=write"]
