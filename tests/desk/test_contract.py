"""One suite, for the built-in desk and for the same desk behind HTTP."""

import asyncio

import pytest

from assistant.core.effects import Failed, Refused
from assistant.desk import contract
from assistant.desk.contract import Filters, NewDraft
from assistant.desk.request import Comment, Request

DAY = 86_400


@pytest.fixture(params=["builtin", "remote"])
def desk(request, store):
    return request.getfixturevalue(request.param)


@pytest.fixture
async def filled(fill):
    await fill(
        Request(
            "acme/shop#7",
            "Refund for a double charge",
            "I paid twice.",
            (Comment("Any news?", "Dana", 2 * DAY),),
            status="Open",
            assignee="Alice Kim",
            priority="High",
            priority_reasons=('label "P1"',),
            created_at=DAY,
            link="https://example.com/7",
            not_read=("3 internal notes",),
        ),
        Request("문의-2", "배포가 멈춥니다", status="Open", created_at=2 * DAY),
        Request("R-3", "Thanks", status="Solved", is_open=False, created_at=3 * DAY),
    )


async def refusal(call):
    with pytest.raises(Failed) as raised:
        await call
    assert isinstance(raised.value.failure, Refused)
    return raised.value.failure


async def test_a_desk_with_no_source_says_so(desk):
    assert await desk.access()
    assert "no source" in (await desk.requests(Filters()))["note"]
    stats = await desk.stats()
    assert "no source" in stats["note"]
    assert "total" not in stats
    assert (await desk.refresh())["status"] == "no_source"


async def test_lists_are_filtered_and_paged_with_the_true_total(desk, filled):
    first = await desk.requests(Filters(limit=2))
    last = await desk.requests(Filters(limit=2, cursor=first["next_cursor"]))
    assert [i["id"] for i in first["items"] + last["items"]] == ["R-3", "문의-2", "acme-shop-7"]
    assert (first["total"], last["total"], last["next_cursor"]) == (3, 3, None)

    filters = Filters(query="배포", unassigned=True, state="open", created_after="1970-01-02")
    assert [item["id"] for item in (await desk.requests(filters))["items"]] == ["문의-2"]
    assert (await desk.stats())["open"] == 2
    await refusal(desk.requests(Filters(cursor="page two")))
    await refusal(desk.requests(Filters(query="???")))


async def test_a_request_comes_with_its_reasons_and_what_was_not_read(desk, filled):
    request = await desk.request("acme-shop-7")
    assert (request["original_id"], request["body"]) == ("acme/shop#7", "I paid twice.")
    assert request["conversation"] == [
        {"author": "Dana", "at": "1970-01-03T00:00:00Z", "text": "Any news?"}
    ]
    assert request["priority_reasons"] == ['label "P1"']
    assert request["not_read"] == ["3 internal notes"]
    assert (await desk.request("문의-2"))["priority_reasons"] == ["none recorded"]
    assert await refusal(desk.request("R-404")) == contract.NOT_FOUND


async def test_one_key_gives_one_draft_and_a_new_key_a_new_version(desk, filled):
    draft = NewDraft(item_id="R-3", body_md="안녕하세요\n")
    replies = await asyncio.gather(*(desk.save_draft("one", draft) for _ in range(8)))
    assert all(reply == replies[0] for reply in replies)
    longest = NewDraft(item_id="R-3", body_md="😀" * contract.MAX_DRAFT)
    assert (await desk.save_draft("two", longest))["version"] == 2

    await refusal(desk.save_draft("one", longest))
    nowhere = NewDraft(item_id="R-404", body_md="Hi")
    assert await refusal(desk.save_draft("three", nowhere)) == contract.NOT_FOUND
    drafts = (await desk.request("R-3"))["drafts"]
    assert [(d["version"], d["body_md"]) for d in drafts] == [
        (1, draft.body_md),
        (2, longest.body_md),
    ]


async def test_a_draft_says_when_its_request_changed_after_it(desk, fill):
    async def changed():
        return [d["request_changed_since"] for d in (await desk.request("R-1"))["drafts"]]

    await fill(Request("R-1", "Help"))
    await desk.save_draft("one", NewDraft(item_id="R-1", body_md="Hi"))
    await fill(Request("R-1", "Help"))
    assert await changed() == [False]
    await fill(Request("R-1", "Help", "It works now."))
    await desk.save_draft("two", NewDraft(item_id="R-1", body_md="Good"))
    assert await changed() == [True, False]
