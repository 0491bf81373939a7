import hashlib
import json
import operator
import time
from types import SimpleNamespace

import pytest
from aiohttp import web

from assistant.core.effects import Failed
from assistant.desk.sources import github as source
from assistant.desk.sources.github.issue import request_of

DAY = 86_400


def ago(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - seconds))


class Issues:
    """The issues of acme/shop, paged by offset, so that a change shifts the later pages."""

    def __init__(self, clock):
        self.clock = clock
        self.issues, self.comments, self.calls, self.faults = {}, {}, [], {}
        self.page_size, self.limit = 100, 5000
        self.is_since = operator.ge
        self.app = web.Application()
        self.app.router.add_get("/repos/acme/shop/{path:issues.*}", self._answer)

    def add(self, title="Help", age=3600, **fields):
        number = len(self.comments) + 1
        self.comments[number] = []
        self.issues[number] = {
            "number": number,
            "title": title,
            "body": None,
            "state": "open",
            "user": {"login": "ann"},
            "comments": 0,
            "created_at": ago(age),
            "updated_at": ago(age),
        } | fields
        return number

    def comment(self, number, body, login="ann", association="NONE", age=600, type="User"):
        said = {"body": body, "user": {"login": login, "type": type}, "created_at": ago(age)}
        self.comments[number].append(said | {"author_association": association})
        self.issues[number] |= {"comments": len(self.comments[number]), "updated_at": ago(age)}

    async def _answer(self, request):
        response = self._respond(request, path := request.match_info["path"])
        response.headers["x-ratelimit-limit"] = str(self.limit)
        self.calls.append((self.clock.now, path, response.status))
        return response

    def _respond(self, request, path):
        query = request.query
        if request.headers.get("Authorization") != "Bearer token":
            return web.Response(status=404)
        if fault := self.faults.pop(path, None):
            return fault
        match path.split("/"):
            case [_, number, *_] if int(number) not in self.issues:
                return web.Response(status=410)
            case [_, number]:
                return web.json_response(self.issues[int(number)])
            case [_, number, "comments"]:
                items = self.comments[int(number)]
            case _:
                items = [
                    issue
                    for issue in self.issues.values()
                    if query.get("state", "open") in ("all", issue["state"])
                    and self.is_since(issue["updated_at"], query.get("since", ""))
                ]
                field = f"{query.get('sort', 'created')}_at"
                items.sort(key=lambda i: i[field], reverse=query.get("direction") != "asc")
        page, size = int(query.get("page", 1)), min(int(query.get("per_page", 30)), self.page_size)
        response = web.json_response(items[(page - 1) * size : page * size])
        response.headers["ETag"] = etag = f'"{hashlib.sha256(response.body).hexdigest()}"'
        if page * size < len(items):
            response.headers["Link"] = f'<{request.url.update_query(page=page + 1)}>; rel="next"'
        return (
            web.Response(status=304) if request.headers.get("If-None-Match") == etag else response
        )


@pytest.fixture
async def github(sandbox, mirrored, clock):
    github = Issues(clock)
    url = await sandbox.serve(github.app)
    github.env = {"GITHUB_API_URL": url, "GITHUB_TOKEN": "token"}
    github.env["ASSISTANT_ISSUE_REPOS"] = "Acme/Shop, acme/shop"
    await mirrored.open(github.env)
    return github


@pytest.fixture
def tomorrow(monkeypatch):
    later = SimpleNamespace(**vars(time) | {"time": lambda: time.time() + DAY + 1})
    return lambda: monkeypatch.setattr(source, "time", later)


async def test_an_issue_arrives_with_its_comments_and_a_pull_request_does_not(github, mirrored):
    github.page_size = 2
    for n in range(3):
        github.add("A change", age=9000 + n, pull_request={})
    number = github.add("Crash", labels=[{"name": "P1"}], assignees=[{"login": "bo"}])
    github.comment(number, "Which version?", "bo", "MEMBER", age=900)
    github.comment(number, "2.1", age=800)
    github.comment(number, "Marked stale", "robot", "COLLABORATOR", age=700, type="Bot")
    (request,) = (await mirrored.sync()).values()
    assert (request.key, request.title, request.assignee) == ("acme/shop#4", "Crash", "bo")
    assert (request.priority, request.priority_reasons) == ("P1", ('label "P1"',))
    assert [comment.author for comment in request.conversation] == ["bo", "ann", "robot"]
    assert (request.waiting_since, request.not_read) == (request.conversation[1].created_at, ())


async def test_a_first_sync_takes_open_then_recent_issues_and_states_coverage(github, mirrored):
    github.add("old", age=400 * DAY, state="closed")
    github.add("recent", age=DAY, state="closed")
    github.comment(github.add("open", age=500 * DAY), "Any news?")
    pages = [page async for page in mirrored.source.pages(None)]
    titles = [[request.title for request in page.requests] for page in pages]
    assert titles == [["open"], ["open"], ["recent"], ["old"]]
    assert pages[0].requests[0].not_read == ("1 comment",)
    assert [bool(page.coverage) for page in pages] == [True, True, True, False]


async def test_changes_follow_and_a_quiet_repository_costs_one_free_call(github, mirrored):
    assert await mirrored.sync() == {}
    number = github.add(age=5)
    assert (await mirrored.sync())["acme/shop#1"].is_open
    github.issues[number] |= {"state": "closed", "updated_at": ago(0)}
    assert not (await mirrored.sync())["acme/shop#1"].is_open
    github.calls.clear()
    await mirrored.sync()
    assert [call[1:] for call in github.calls] == [("issues", 304)]


async def test_a_change_that_reaches_the_list_late_is_not_missed(github, mirrored):
    github.add(age=5)
    await mirrored.sync()
    await mirrored.sync()
    github.add(age=30)
    assert len(await mirrored.sync()) == 2


async def test_no_issue_is_missed_when_others_close_between_pages_and_restarts(github, mirrored):
    github.page_size = 3
    numbers = [github.add(age=9000 - n) for n in range(12)]
    seen, cursor, coverage = set(), None, "none"
    while coverage:
        await mirrored.open(github.env)
        async for page in mirrored.source.pages(cursor):
            seen |= {request.key for request in page.requests}
            place, before = (json.loads(c or "{}") for c in (page.cursor, cursor))
            cursor, coverage = page.cursor, page.coverage
            if any(place[name] != before.get(name) for name in ("step", "since")):
                break
        if numbers[6:]:
            github.issues[numbers.pop(0)] |= {"state": "closed", "updated_at": ago(0)}
    assert len(seen) == 12


@pytest.mark.parametrize("is_since", [operator.ge, operator.gt])
async def test_a_bulk_edit_within_one_second_is_read_to_its_end(github, mirrored, is_since):
    github.is_since = is_since
    github.page_size, moment = 2, ago(500)
    for _ in range(7):
        github.add(updated_at=moment)
    assert len(await mirrored.sync()) == 7


async def test_a_deleted_issue_goes_only_after_a_whole_sweep(github, mirrored, tomorrow):
    github.page_size = 2
    for n in range(5):
        github.add(age=9000 - n)
    await mirrored.sync()
    del github.issues[3]
    assert len(await mirrored.sync()) == 5
    tomorrow()
    github.faults["issues"] = web.Response(status=404)
    assert len(await mirrored.sync()) == 5
    assert "no access" in (await mirrored.state()).error
    assert sorted(key[-1] for key in await mirrored.sync()) == ["1", "2", "4", "5"]


@pytest.mark.parametrize("limit", [1000, 5000])
async def test_a_sync_keeps_to_a_quarter_of_the_hourly_limit(github, mirrored, limit):
    github.limit = limit
    for n in range(280):
        github.comment(github.add(), "Any news?", age=3000 - n)
    assert all(request.conversation for request in (await mirrored.sync()).values())
    times = [call[0] for call in github.calls]
    for seconds in (300, 3600):
        busiest = max(sum(start <= time < start + seconds for time in times) for start in times)
        assert busiest <= limit / 4 * seconds / 3600
    assert times[-1] < 1.1 * len(times) / (limit / 4) * 3600


async def test_a_rate_limit_says_how_long_to_wait(github, mirrored):
    github.faults["issues"] = web.Response(status=403, headers={"retry-after": "90"})
    with pytest.raises(Failed, match="rate limit is used up") as raised:
        await anext(mirrored.source.pages(None))
    assert raised.value.failure.retry_after == 90


async def test_reading_one_issue_is_fresh_and_only_gone_means_gone(github, mirrored):
    number = github.add()
    (request,) = (await mirrored.sync()).values()
    github.comment(number, "Just now", age=0)
    assert (await mirrored.source.current(request)).conversation[0].text == "Just now"
    github.faults["issues/1"] = web.Response(status=404)
    with pytest.raises(Failed, match="no access"):
        await mirrored.source.current(request)
    del github.issues[number]
    assert await mirrored.source.current(request) is None


def test_issues_recorded_from_github(shared):
    issues = json.loads((shared / "github/rest/issues_list.json").read_bytes())
    requests = [request_of("key", issue, []) for issue in issues]
    assert [request.requester for request in requests] == [i["user"]["login"] for i in issues]
    assert all(request.created_at and request.link and request.is_open for request in requests)
