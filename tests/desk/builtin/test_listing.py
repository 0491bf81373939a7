import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from assistant.desk.builtin import listing, mirror, search, words
from assistant.desk.contract import Filters
from assistant.desk.request import Comment, Request

pytestmark = pytest.mark.both_databases

DAY = 86_400


async def test_search_finds_words_as_people_type_them(fill, found):
    await fill(
        Request("ko", "재배포를 하면 모바일앱 오류", "3월에 API키가 만료"),
        Request("nfd", unicodedata.normalize("NFD", "환불 요청 Café")),
        Request("dash", "The a-b test", "Write to jo@example.com about v2.1, it's NOT near"),
        Request("apart", "b before a", conversation=(Comment("Refunds are late"),)),
        Request("ja", "請求書の再発行", fields={"Plan": "Enterprise"}),
    )
    expected = {
        "ko": ["배포", "재배포", "앱", "3월", "api키", "만료 오류", "ＡＰＩ"],
        "nfd": ["환불", "cafe", "CAFÉ", unicodedata.normalize("NFD", "요청")],
        "dash": [
            "a-b",
            "jo@example.com",
            "v2.1",
            "it's",
            "NOT",
            "near(",
            '"the a"',
            "test*",
            "the",
        ],
        "apart": ["refund", 'late" refunds'],
        "ja": ["請求", "発行", "enterprise"],
    }
    for item_id, queries in expected.items():
        for query in queries:
            assert await found(query) == [item_id], query
    assert await found("배포 환불") == []
    assert sorted(await found("배포 환불", match="any")) == ["ko", "nfd"]


async def test_the_named_request_comes_first_and_then_matches_in_the_title(fill, found):
    filler = [Request(f"f{n}", "Other") for n in range(8)]
    await fill(
        Request("title", "Invoice is wrong, see #1042, #1042 and #1042"),
        Request("#1042", "Something else", "word " * 100),
        Request("body", "Question", "About the invoice"),
        *filler,
    )
    assert await found("invoice") == ["title", "body"]
    assert await found("#1042") == ["1042", "title"]


async def test_a_filter_on_a_date_that_some_requests_lack_says_so(fill, builtin):
    await fill(Request("a", "Solved, but nobody knows when", is_open=False, created_at=DAY))
    assert "no closed_at" in (await builtin.requests(Filters(closed_after="1970-01-01")))["undated"]
    assert "undated" not in await builtin.requests(Filters(created_after="1970-01-01"))


async def test_each_filter_and_sort_works(fill, found):
    await fill(
        Request(
            "a",
            "One",
            status="Open",
            assignee="Ann Lee",
            requester="dana@acme.com",
            organisation="Acme Corp",
            labels=("C++", "100%"),
            priority="Low",
            created_at=DAY,
            updated_at=9 * DAY,
            waiting_since=5 * DAY,
            fields={"Plan": "Pro"},
        ),
        Request(
            "b",
            "Pro",
            status="Pending",
            assignee="Joanna",
            requester="김보라",
            labels=("C#", "1000"),
            priority="P0",
            created_at=2 * DAY,
            waiting_since=2 * DAY,
            fields={"Plan": "Pro Max"},
        ),
        Request("c", "Three", is_open=False, created_at=3 * DAY, closed_at=4 * DAY),
        Request("undated", "Four", assignee="Bo"),
    )
    cases = [
        ({"assignee": "ann"}, "a"),
        ({"assignee": "Lee, Ann"}, "a"),
        ({"assignee": "%"}, ""),
        ({"unassigned": True}, "c"),
        ({"assignee": "(unassigned)", "priority": "(none)", "status": "(none)"}, "c"),
        ({"requester": "보라"}, "b"),
        ({"requester": "dana@acme.com", "organisation": "ACME"}, "a"),
        ({"status": "open"}, "a"),
        ({"state": "closed"}, "c"),
        ({"label": "c++"}, "a"),
        ({"label": "100%"}, "a"),
        ({"priority": "p0"}, "b"),
        ({"field": "plan=pro"}, "a"),
        ({"created_after": "1970-01-03", "created_before": "1970-01-04"}, "b"),
        ({"created_before": "1970-01-03T09:00:00+09:00"}, "a"),
        ({"updated_after": "1970-01-09"}, "a"),
        ({"closed_after": "1970-01-05"}, "c"),
        ({"waiting_before": "1970-01-04"}, "b"),
        ({"waiting": True, "sort": "waiting"}, "b a"),
        ({}, "c b a undated"),
        ({"sort": "oldest"}, "a b c undated"),
        ({"sort": "updated"}, "a c b undated"),
        ({"sort": "priority"}, "b a c undated"),
    ]
    for filters, expected in cases:
        assert await found(**filters) == expected.split(), filters


async def test_the_pages_of_a_wide_search_hold_each_match_once(fill, builtin, monkeypatch):
    monkeypatch.setattr(listing, "FEW", 5)
    await fill(*(Request(f"r{n}", "x", "late " * (1 + n % 4)) for n in range(14)))
    seen, cursor = [], ""
    while cursor is not None:
        page = await builtin.requests(Filters(query="late", limit=3, cursor=cursor))
        assert (page["total"], "ranking" in page) == (14, True)
        seen, cursor = seen + [item["id"] for item in page["items"]], page["next_cursor"]
    assert sorted(seen) == sorted(f"r{n}" for n in range(14))
    page = await builtin.requests(Filters(query="late", sort="oldest", limit=1))
    assert (page["total"], page["items"][0]["id"]) == (14, "r0")


async def test_the_index_can_be_rebuilt(fill, found, store):
    await fill(Request("a", "배포"), Request("b", "Refund"))
    await store.write(lambda tx: search.index(tx).remove(tx, [1]))
    assert await found("배포") == []
    after = 0
    while after is not None:
        after = await store.write(mirror.reindex, after)
    assert (await found("배포"), await found("refund")) == (["a"], ["b"])


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text(st.sampled_from("aé배포請1²ßİกั -_\"'*:&|!()<\\\x00"), max_size=12))
async def test_any_title_is_found_by_itself(text, fill, found):
    await fill(Request("x", text))
    if words.words(text):
        assert await found(text) == ["x"]
