"""The reviewer alone, without Slack, against the sandbox's GitHub."""

import json

import pytest

from assistant.github import sender
from assistant.github.client import open_github
from assistant.review import records
from assistant.sandbox import until
from assistant.sandbox.github import GitHub
from assistant.settings.github import GitHubSettings
from tests.crash.victim import is_idle

CHANGE = {"app.py": "def half(x):\n    return x / 0\n"}


def answer(*findings, **fields):
    """The model's final text."""
    blank = {"summary": "It halves.", "findings": findings, "uncertainties": [], "previous": []}
    return json.dumps(blank | fields)


def finding(path="app.py", line=2, **fields):
    usual = {"severity": "P1", "title": "Division by zero", "body": "It always raises."}
    return {"path": path, "line": line} | usual | fields


def opening(request):
    return request["messages"][0]["content"][0]["text"]


def results(request):
    """What the tool gave in the turn before this request."""
    return [block["content"] for block in request["messages"][-1]["content"]]


def may_read(request):
    return request.get("tool_choice") != {"type": "none"}


@pytest.fixture
async def github(sandbox, monkeypatch):
    monkeypatch.setattr(sender, "SECONDS_BETWEEN_POSTS", 0)
    github = GitHub()
    github.url = await sandbox.serve(github.app)
    return github


@pytest.fixture
async def client(github):
    async with open_github(GitHubSettings.load(github.environment())) as client:
        yield client


@pytest.fixture
def env(env, github, sandbox):
    sandbox.model.respond = lambda request: answer()
    github.hook_url = f"http://127.0.0.1:{env['ASSISTANT_PORT']}/github/webhook"
    without_slack = {name: value for name, value in env.items() if not name.startswith("SLACK_")}
    return without_slack | github.environment(reviews=True)


@pytest.fixture
def repo(github):
    return github.repo


@pytest.fixture
def settled(store):
    """Waits until nothing is left to do, and gives the reviews, oldest first."""

    async def wait():
        await until(lambda: store.read(is_idle))
        return (await store.read(records.latest, 1_000))[::-1]

    return wait


@pytest.fixture
def waiting(store):
    """Waits until the oldest review is put back for that reason."""

    async def wait(reason):
        async def is_waiting():
            found = (await store.read(records.latest, 1_000))[::-1]
            return any(one.state == "queued" and reason in one.reason for one in found)

        await until(is_waiting)

    return wait


@pytest.fixture
def time_passes(store):
    """Ends every job's wait."""
    sql = "UPDATE jobs SET not_before = 0 WHERE state = 'queued'"
    return lambda: store.write(lambda tx: tx.execute(sql))
