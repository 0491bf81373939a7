import json

import pytest
from aiohttp import web

from assistant.core.effects import Failed
from assistant.sandbox.zendesk import AGENT, CUSTOMER, PLAN_FIELD, Zendesk
from assistant.settings import SettingsError
from assistant.settings.sources import SourcesSettings

DAY = 86_400


@pytest.fixture
async def zendesk(sandbox, mirrored, clock):
    zendesk = Zendesk()
    zendesk.times = []

    @web.middleware
    async def timed(request, handler):
        zendesk.times.append((clock.now, request.path))
        return await handler(request)

    zendesk.app.middlewares.insert(0, timed)
    zendesk.url = await sandbox.serve(zendesk.app)
    await mirrored.open(zendesk.environment())
    return zendesk


async def test_a_ticket_arrives_with_names_fields_and_its_conversation(zendesk, mirrored):
    zendesk.page_size = 2
    custom = [{"id": PLAN_FIELD, "value": "gold"}]
    number = zendesk.add(
        "Refund", "Twice", priority="high", assignee_id=AGENT, custom_fields=custom
    )
    zendesk.comment(number, "Which card?", age=900)
    zendesk.comment(number, "Visa", age=800, author_id=CUSTOMER, attachments=[{}])
    zendesk.comment(number, "Hello?", age=700, author_id=CUSTOMER)
    request = (await mirrored.sync())["#1"]
    assert (request.title, request.body, request.is_open) == ("Refund", "Twice", True)
    assert (request.requester, request.assignee) == ("Ann Lee", "Bora Kim")
    assert (request.organisation, request.fields["Plan"]) == ("Acme", "gold")
    assert [comment.text for comment in request.conversation] == ["Which card?", "Visa", "Hello?"]
    assert request.waiting_since == request.conversation[1].created_at
    assert request.priority_reasons == ('field "priority" is "high"',)
    assert (request.not_read, request.link) == (("1 attachment",), f"{zendesk.url}/agent/tickets/1")


async def test_internal_notes_reach_no_page_even_as_the_description(zendesk, mirrored):
    number = zendesk.add("Call back", "secret one", public=False)
    zendesk.comment(number, "secret two", public=None)
    zendesk.comment(number, "We will call")
    pages = [page async for page in mirrored.source.pages(None)]
    assert "secret" not in repr(pages)
    request = (await mirrored.sync())["#1"]
    assert (request.not_read, request.waiting_since) == (("2 internal notes",), None)
    assert [comment.text for comment in request.conversation] == ["We will call"]


async def test_notes_come_when_asked_for_and_go_when_switched_off(zendesk, mirrored):
    zendesk.add("Old", "secret", public=False, status="closed", age=400 * DAY)
    await mirrored.open(zendesk.environment() | {"ZENDESK_INTERNAL_NOTES": "true"})
    assert (await mirrored.sync())["#1"].body == "[Internal note] secret"
    await mirrored.open(zendesk.environment())
    assert "secret" not in repr(await mirrored.sync())


async def test_a_first_sync_takes_open_then_recent_tickets_and_states_coverage(zendesk, mirrored):
    zendesk.add("old", status="closed", age=400 * DAY)
    zendesk.add("recent", status="solved", age=DAY)
    zendesk.add("open", age=500 * DAY)
    pages = [page async for page in mirrored.source.pages(None)]
    titles = [[request.title for request in page.requests] for page in pages]
    assert titles == [["open"], ["open"], ["recent"], ["old"]]
    assert [bool(page.coverage) for page in pages] == [True, True, True, False]


async def test_changes_and_deletions_follow_and_an_empty_page_keeps_the_place(zendesk, mirrored):
    first, second = zendesk.add("One"), zendesk.add("Two")
    await mirrored.sync()
    zendesk.change(first, status="solved")
    zendesk.change(second, status="deleted")
    assert {key: r.status for key, r in (await mirrored.sync()).items()} == {"#1": "solved"}
    await mirrored.sync()
    zendesk.calls.clear()
    await mirrored.sync()
    assert zendesk.calls == ["/api/v2/incremental/tickets/cursor"]


async def test_a_restart_after_every_page_gives_the_same_requests(zendesk, mirrored):
    zendesk.page_size = 2
    for n in range(9):
        zendesk.add(f"T{n}", status=("open", "solved", "closed")[n % 3], age=(1 + n * 9) * DAY)
    seen, cursor, coverage = {}, None, "none"
    while coverage:
        await mirrored.open(zendesk.environment())
        async for page in mirrored.source.pages(cursor):
            seen |= {request.key: request for request in page.requests}
            moved, cursor, coverage = page.cursor != cursor, page.cursor, page.coverage
            if moved:
                break
    assert len(seen) == 9
    assert seen == await mirrored.sync()


async def test_a_search_whose_cursor_ran_out_starts_again(zendesk, mirrored):
    zendesk.page_size = 1
    zendesk.add("One"), zendesk.add("Two")
    first = await anext(mirrored.source.pages(None))
    zendesk.expire_searches()
    rest = [page async for page in mirrored.source.pages(first.cursor)]
    assert {request.key for page in rest for request in page.requests} == {"#1", "#2"}
    assert not rest[-1].coverage


async def test_a_sync_keeps_to_a_quarter_of_both_rate_limits(zendesk, mirrored):
    zendesk.page_size, zendesk.rate_limit = 10, 400
    for n in range(130):
        zendesk.add(f"T{n}", status="closed" if n % 4 == 0 else "open", age=400 * DAY)
    assert len(await mirrored.sync()) == 130

    def busiest_minute(ending):
        times = [time for time, path in zendesk.times if path.endswith(ending)]
        return max(sum(start <= time < start + 60 for time in times) for start in times)

    assert (busiest_minute(""), busiest_minute("cursor")) == (100, 2)


async def test_a_token_is_kept_and_renewed_once_when_it_is_refused(zendesk, mirrored):
    zendesk.add("One")
    await mirrored.sync()
    zendesk.tokens.clear()
    await mirrored.sync()
    assert zendesk.calls.count("/oauth/tokens") == 2
    assert not (await mirrored.state()).stale


@pytest.mark.parametrize(
    ("path", "status", "reason", "wait"),
    [
        ("/oauth/tokens", 401, "ZENDESK_CLIENT_SECRET", None),
        ("/cursor", 403, "needs an admin", None),
        ("/cursor", 429, "rate limit", 42),
        ("/comments", 503, "status 503", None),
        ("/comments", 404, "no Zendesk account", None),
    ],
)
async def test_a_failure_names_its_cause(zendesk, mirrored, path, status, reason, wait):
    zendesk.add("One")
    zendesk.fail_next(path, status, retry_after=42)
    with pytest.raises(Failed, match=reason) as raised:
        [page async for page in mirrored.source.pages(None)]
    assert getattr(raised.value.failure, "retry_after", None) == wait


async def test_a_ticket_deleted_in_the_middle_of_a_sync_does_not_fail_it(zendesk, mirrored):
    zendesk.add("One", status="closed", age=400 * DAY)
    zendesk.add("Two", status="closed", age=300 * DAY)
    zendesk.fail_next("/1/comments", 404, "RecordNotFound")
    assert list(await mirrored.sync()) == ["#2"]
    assert not (await mirrored.state()).stale


async def test_reading_one_ticket_shows_the_minute_that_the_export_omits(zendesk, mirrored):
    number = zendesk.add("One")
    await mirrored.sync()
    zendesk.comment(number, "Just now", age=0)
    stale = (await mirrored.sync())["#1"]
    assert not stale.conversation
    assert (await mirrored.source.current(stale)).conversation[0].text == "Just now"
    zendesk.change(number, status="deleted")
    assert await mirrored.source.current(stale) is None


async def test_replies_recorded_from_a_real_account(zendesk, mirrored, shared):
    def recorded(name):
        return json.loads((shared / f"tickets/zendesk_{name}.json").read_bytes())

    for ticket in recorded("tickets")["tickets"]:
        zendesk.tickets[ticket["id"]] = ticket | {"generated_timestamp": 1559697204}
        zendesk.comments[ticket["id"]] = recorded("ticket_comments")["comments"]
    request = (await mirrored.sync())["#3"]
    assert (request.title, request.is_open, len(request.conversation)) == ("にゃー", False, 1)
    assert request.body == "Mail to create fixture ticket for testing"


def test_half_a_set_up_is_refused_with_every_problem():
    with pytest.raises(SettingsError) as raised:
        SourcesSettings.load({"ZENDESK_URL": "http://acme.example", "ASSISTANT_ISSUE_REPOS": "a/b"})
    assert "must start with https://" in raised.value.problems[0]
    assert raised.value.problems[1:] == [
        "ASSISTANT_ISSUE_REPOS needs GITHUB_TOKEN or a GitHub App.",
        "Zendesk also needs ZENDESK_CLIENT_ID and ZENDESK_CLIENT_SECRET.",
    ]
