import base64
import io

import pytest
from aiohttp import web
from PIL import Image
from pypdf import PdfWriter

from assistant.sandbox import File
from assistant.slack import posts
from assistant.slack.api import open_api
from assistant.slack.reading import file_contents, files


def image(size):
    Image.new("RGBA", size).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def pdf(pages, password=None):
    writer = PdfWriter()
    for _ in range(pages):
        writer.add_blank_page(100, 100)
    if password:
        writer.encrypt(password)
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


async def test_text_images_and_pdfs_reach_the_model(sandbox, service, watch):
    await service.start()
    root = await sandbox.mention("Hi")
    await root.reply()
    table = "이름,문의 내용\n김보라,환불을 요청합니다\n이준호,배송이 늦어지고 있습니다\n"
    attached = [
        File("a.csv", table.encode("cp949"), "application/vnd.ms-excel"),
        File("b.txt", "Café notes".encode("utf-16"), stub=True),
        File("c.jpg", image((9_000, 20))),
        File("d.pdf", pdf(2)),
    ]
    reply = await (await sandbox.say("", thread=root, files=attached)).reply()
    assert table in watch.prompt
    assert "\nCafé notes" in watch.prompt
    picture, document, _ = sandbox.model.requests[-1]["messages"][-1]["content"]
    shown = Image.open(io.BytesIO(base64.b64decode(picture["source"]["data"])))
    assert (shown.width, shown.get_format_mimetype()) == (1_568, picture["source"]["media_type"])
    assert base64.b64decode(document["source"]["data"]) == attached[3].content
    assert "couldn't read" not in reply.markdown


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("naïve £5", "cp1252"), ("x ~{ab~} y", "ascii"), ("환불", "utf-8-sig"), ("", "ascii")],
)
async def test_a_short_text_is_read_as_it_was_saved(text, encoding):
    assert await file_contents.convert(posts.File(name="a.txt"), text.encode(encoding)) == text


async def test_a_bad_file_is_named_and_breaks_no_turn(sandbox, service, watch, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 100_000)
    await service.start()
    root = await sandbox.mention("Hi")
    await root.reply()
    bad = [
        File("cut.png", image((300, 300))[:-40]),
        File("locked.pdf", pdf(1, "secret")),
        File("long.pdf", pdf(31)),
        File("film.mp4", b"\0"),
        File("private.txt", b"text", readable=False),
        File("large.txt", b"a" * 100_001, extra={"size": 5}),
        File("picture.txt", image((300, 300))),
        File("drive.txt", b"text", extra={"is_external": True}),
    ]
    for batch in (bad[:4], bad[4:]):
        reply = await (await sandbox.say("Read", thread=root, files=batch)).reply()
        assert all(file.name in reply.markdown and file.name in watch.prompt for file in batch)
    assert "base64" not in watch.history
    assert "Sign in" not in watch.history
    assert "couldn't read" not in (await (await sandbox.say("Hi", thread=root)).reply()).markdown


async def test_the_token_follows_no_link_and_no_redirect_to_another_origin(sandbox):
    visits = []

    async def serve(request):
        visits.append(f"{request.scheme}://{request.host}")
        if target := request.query.get("to"):
            raise web.HTTPFound(target)
        return web.Response(text="text")

    async def origin():
        app = web.Application()
        app.router.add_get("/", serve)
        return await sandbox.serve(app)

    slack, other = await origin(), await origin()
    urls = {"here": f"{slack}/?to=/", "there": other, "sent there": f"{slack}/?to={other}"}
    attached = [posts.File(name=n, mimetype="text/plain", url_private=u) for n, u in urls.items()]
    async with open_api("xoxb-test", f"{slack}/api/") as api:
        contents = await files.read(api, attached)
    assert contents.texts == [("here", "text")]
    assert [name for name, _ in contents.unread] == ["there", "sent there"]
    assert set(visits) == {slack}


async def test_a_file_from_earlier_in_the_talk_is_read_too(sandbox, service, watch):
    await service.start()
    root = await sandbox.say("The log", files=[File("error.log", b"disk is full")])
    await (await sandbox.mention("Why?", thread=root)).reply()
    assert "disk is full" in watch.prompt
