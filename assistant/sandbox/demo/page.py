"""The demo's page: a channel, its threads, and the switches."""

import asyncio
import time
from collections import Counter
from pathlib import Path

import jinja2
from aiohttp import web
from aiohttp.typedefs import Handler

from assistant.sandbox import ALICE, BOT_USER, CHANNEL, File, Message, Said
from assistant.sandbox.demo import markup, samples
from assistant.sandbox.demo.review import Review
from assistant.sandbox.demo.stage import SWITCHES, Stage
from assistant.sandbox.serving import HOST, Json

HERE = Path(__file__).parent
DECISIONS = {"confirm": "It arrived", "resend": "Send again", "dismiss": "Dismiss"}
EMOJI = {"eyes": "👀", "hourglass_flowing_sand": "⏳", "white_check_mark": "✅"}
MAX_UPLOAD_BYTES = 20 * 2**20
HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


@web.middleware
async def same_site_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The page can spend money and holds a token, so no other site may drive or read it."""
    foreign_name = request.url.host not in (HOST, "localhost")  # as after DNS rebinding
    foreign_post = request.method != "GET" and (
        request.headers.get("origin") != f"http://{request.host}"
    )
    if foreign_name or foreign_post:
        raise web.HTTPForbidden(text="The demo takes requests from its own page only.")
    response = await handler(request)
    response.headers.update(HEADERS)
    return response


class Page:
    def __init__(self, stage: Stage, review: Review, facts: Json) -> None:
        self.stage = stage
        self.review = review
        self.slack = stage.slack
        self._deliveries: set[asyncio.Task[list[int]]] = set()
        self.templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(HERE / "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
        )
        self.templates.filters |= {
            "body": lambda message: markup.from_message(message, self.slack.people),
            "markdown": markup.from_markdown,
            "github_markdown": markup.from_github,
            "clock": lambda at: time.strftime("%H:%M:%S", time.localtime(float(at))),
        }
        self.templates.globals |= facts | {
            "stage": stage,
            "review": review,
            "people": self.slack.people,
            "switches": SWITCHES,
            "decisions": DECISIONS,
            "emoji": EMOJI,
            "suggestions": samples.SUGGESTIONS,
            "follow_ups": samples.FOLLOW_UPS,
        }
        self.app = web.Application(middlewares=[same_site_only], client_max_size=MAX_UPLOAD_BYTES)
        self.app.add_routes(
            [
                web.get("/", self.index),
                web.get("/regions", self.regions),
                web.post("/say", self.say),
                web.post(f"/switches/{{switch:{'|'.join(SWITCHES)}}}", self.flip),
                web.post("/kill", self.kill),
                web.post("/review", self.want_review),
                web.post(rf"/deliveries/{{id:\w[\w-]*}}/{{do:{'|'.join(DECISIONS)}}}", self.decide),
                web.static("/static", HERE / "static"),
            ]
        )

    async def index(self, request: web.Request) -> web.Response:
        page = self.templates.get_template("page.html").render()
        return web.Response(text=page, content_type="text/html")

    async def regions(self, request: web.Request) -> web.Response:
        """The parts of the page that change, as HTML by element id."""
        if "returned" in request.query:
            self.stage.stir()  # something may have been decided in the console meanwhile
        root = self.slack.messages.get((CHANNEL, request.query.get("thread", "")))
        roots = self.slack.top_level(CHANNEL)

        def with_private(messages: list[Message], thread_ts: str | None) -> list[Message]:
            private = [one for one in self.slack.ephemerals if one.thread_ts == thread_ts]
            return sorted(messages + private, key=lambda message: message.ts)

        template = self.templates.get_template("regions.html")
        context = template.new_context(
            {
                "channel": with_private(roots, None),
                "root": root,
                "answers": with_private(root.answers, root.ts) if root else [],
                "states": Counter(delivery["state"] for delivery in self.stage.deliveries),
            }
        )
        regions = {name: "".join(block(context)) for name, block in template.blocks.items()}
        return web.json_response(regions)

    async def say(self, request: web.Request) -> web.Response:
        form = await request.post()
        user, thread = str(form.get("user", ALICE)), str(form.get("thread", ""))
        text = markup.to_slack(str(form.get("text", "")).strip(), self.slack.people)
        files = [
            File(upload.filename, upload.file.read())
            for upload in form.getall("file", [])
            if isinstance(upload, web.FileField)
        ]
        if not (text or files) or user not in self.slack.people:
            raise web.HTTPBadRequest(text="A message needs an author, and text or a file.")
        if thread and (CHANNEL, thread) not in self.slack.messages:
            raise web.HTTPNotFound(text="There is no such thread.")
        if form.get("mention") and BOT_USER not in text:
            text = f"<@{BOT_USER}> {text}"
        said = await self.slack.say(text, user=user, thread=thread or None, files=files, events=())
        self._deliver(said)
        return web.json_response({"thread": said.thread_ts})

    async def flip(self, request: web.Request) -> web.Response:
        self.stage.flip(request.match_info["switch"])
        return web.json_response({})

    async def kill(self, request: web.Request) -> web.Response:
        await self.stage.kill()
        return web.json_response({})

    async def want_review(self, request: web.Request) -> web.Response:
        self.review.wanted.set()
        return web.json_response({})

    async def decide(self, request: web.Request) -> web.Response:
        await self.stage.decide(request.match_info["do"], request.match_info["id"])
        return web.json_response({})

    def _deliver(self, said: Said) -> None:
        """In the background, because Slack keeps trying while the service is down."""
        task = asyncio.create_task(said.deliver(retries=True))
        self._deliveries.add(task)
        task.add_done_callback(self._deliveries.discard)
