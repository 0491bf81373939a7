import pytest
from aiohttp import web

from assistant.core.effects import Ambiguous, Failed, NotSent, Refused
from assistant.desk.contract import Filters, NewDraft
from assistant.desk.remote import open_remote
from assistant.sandbox import serve
from assistant.sandbox.serving import free_port, hang_up

DRAFT = NewDraft(item_id="R-1", body_md="Hi")


async def failure(call):
    with pytest.raises(Failed) as raised:
        await call
    return raised.value.failure


def answering(status, text="", **headers):
    return lambda _: web.Response(status=status, text=text, headers=headers)


@pytest.mark.parametrize(
    ("answer", "of_a_read", "of_a_save"),
    [
        (answering(401), Refused, Refused),
        (answering(403), Refused, Refused),
        (answering(429), NotSent, NotSent),
        (answering(500, '{"error": "Secret text"}'), NotSent, Ambiguous),
        (answering(307, Location="/elsewhere"), NotSent, Ambiguous),
        (answering(200, "<html>Secret text"), NotSent, Ambiguous),
        (answering(200, "{}"), NotSent, Ambiguous),
        (answering(200, "[]"), NotSent, Ambiguous),
        (answering(200, " " * 2_000_001), NotSent, Ambiguous),
        (hang_up, NotSent, Ambiguous),
    ],
)
async def test_a_failure_is_never_an_empty_list_or_a_save(answer, of_a_read, of_a_save):
    posts = []

    async def handle(request):
        if request.method == "POST":
            posts.append(request.path)
        return answer(request)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handle)
    async with serve(app) as url, open_remote(url, "token") as desk:
        reads = [await failure(desk.access()), await failure(desk.requests(Filters()))]
        save = await failure(desk.save_draft("key", DRAFT))
    assert [type(outcome) for outcome in (*reads, save)] == [of_a_read, of_a_read, of_a_save]
    assert "Secret" not in repr([reads, save])
    assert posts == ["/v1/drafts"]


async def test_a_desk_that_is_down_was_provably_not_written_to():
    async with open_remote(f"http://127.0.0.1:{free_port()}", "token") as desk:
        assert isinstance(await failure(desk.save_draft("key", DRAFT)), NotSent)


async def test_only_a_plain_yes_grants_access():
    async def access(request):
        return web.json_response({"allowed": False})

    app = web.Application()
    app.router.add_get("/desk/v1/access", access)
    async with serve(app) as url, open_remote(f"{url}/desk/", "token") as desk:
        assert (await failure(desk.access())) == Refused("the desk denies access")
