"""The drill: questions keep coming while the service is killed and Slack misbehaves."""

import asyncio
import json
import random
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from assistant.sandbox import ALICE, BORA, Hold, Reply, Said, Sandbox, tool_call, until
from assistant.sandbox.drill.tally import Tally, Thread, tally
from assistant.sandbox.model.turn import current_turn
from assistant.sandbox.serving import Json, SandboxError
from assistant.sandbox.slack.faults import POST

REQUEST = {"id": "DRILL-1", "title": "A made-up request", "body": "For drafts.", "status": "open"}
QUESTION = re.compile(r"Q\d+")
NO_LIMITS = {
    f"ASSISTANT_MAX_{limit}": 1_000_000
    for limit in ("PER_DAY", "PENDING", "PER_THREAD", "USD_PER_DAY")
}
CATCHING_UP_SECONDS = 0.2
SETTLING_SECONDS = 60


@dataclass(frozen=True, kw_only=True)
class Report(Tally):
    seed: int
    kills: dict[str, int]  # by moment
    faults: dict[str, int]  # by kind
    repeated_drafts: int
    refused_transcripts: int

    @property
    def passed(self) -> bool:
        return not any((self.lost, self.repeated, self.repeated_drafts, self.refused_transcripts))


async def run_drill(kills: int, seed: int, advance: Callable[[], None]) -> Report:
    with tempfile.TemporaryDirectory(prefix="assistant-drill-") as name:
        async with Sandbox() as sandbox:
            drill = Drill(sandbox, Path(name), seed)
            await drill.prepare()
            for _ in range(kills):
                await drill.round()
                advance()
            return await drill.finish()


class Drill:
    def __init__(self, sandbox: Sandbox, folder: Path, seed: int) -> None:
        self.slack, self.model = sandbox.slack, sandbox.model
        self.service = sandbox.process(folder, socket_mode=False, **NO_LIMITS)
        self.seed = seed
        self.random = random.Random(seed)
        self.asked: dict[str, Said] = {}
        self.kills: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        self.moments: dict[str, Callable[[], Awaitable[None]]] = {
            "at a random moment": self._kill_at_random,
            "in a model call": partial(self._kill_in, self.model.hold_next),
            "before Slack stored a post": partial(
                self._kill_in, partial(self.slack.hold_next, swallowed=True)
            ),
            "after Slack stored a post": partial(
                self._kill_in, partial(self.slack.hold_next, stored=True)
            ),
        }
        self.mishaps: dict[str, Callable[[], None]] = {
            "reply lost": self.slack.drop_next_reply,
            "post swallowed": self.slack.swallow_next,
            "rate limited": self.slack.rate_limit_next,
            "HTTP 500": self.slack.fail_next,
            "error after storing": partial(self.slack.fail_next, POST, "fatal_error", stored=True),
        }

    async def prepare(self) -> None:
        self.model.respond = _draft_then_answer
        self.model.delay = 0.01
        path = self.service.folder / "requests.jsonl"
        path.write_text(json.dumps(REQUEST))
        await self.service.output("desk", "import", str(path))

    async def round(self) -> None:
        """One life of the service: it recovers, meets a fault of Slack's, and is killed."""
        await self._revive()
        mishap = self.random.choice(list(self.mishaps))
        self.mishaps[mishap]()
        await self._ask(2)
        await self._expect(lambda: not self.slack.faults[POST])
        self.faults[mishap] += 1
        # Mostly it may catch up; otherwise the kill also hits what it was still recovering.
        if self.random.random() < 0.8:
            await asyncio.sleep(CATCHING_UP_SECONDS)

        moment = self.random.choice(list(self.moments))
        await self.moments[moment]()
        self.kills[moment] += 1

    async def finish(self) -> Report:
        async def settled() -> bool:
            return not (await self._tally()).lost

        await self._revive()
        with suppress(TimeoutError):  # what is still missing then is reported as lost
            await until(settled, within=SETTLING_SECONDS)
        # A clean stop lets whatever is under way finish, so a late repeat is counted too.
        await self.service.terminate()
        versions = await self.service.json("desk", "drafts", REQUEST["id"])
        drafts = Counter(version["body_md"] for version in versions)
        return Report(
            **vars(await self._tally()),
            seed=self.seed,
            kills=dict(self.kills),
            faults=dict(self.faults),
            repeated_drafts=drafts.total() - len(drafts),
            refused_transcripts=len(self.model.rejections),
        )

    async def _revive(self) -> None:
        await self.service.start()
        for said in self.asked.values():
            if set(said.statuses) != {200}:
                said.statuses[:] = [status for status in said.statuses if status == 200]
                await said.deliver(retry=1)

    async def _ask(self, count: int) -> None:
        questions = []
        for _ in range(count):
            name, earlier = f"Q{len(self.asked) + 1}", list(self.asked.values())[-6:]
            follows_up = earlier and self.random.random() < 0.4
            self.asked[name] = said = await self.slack.mention(
                f"Draft a reply for {name}",
                user=self.random.choice((ALICE, BORA)),
                thread=self.random.choice(earlier) if follows_up else None,
                events=(),
            )
            questions.append(said.deliver(self.random.sample(list(said.payloads), 2)))
        await asyncio.gather(*questions)

    async def _kill_at_random(self) -> None:
        async def kill(after: float) -> None:
            await asyncio.sleep(after)
            await self.service.kill()

        await asyncio.gather(kill(self.random.uniform(0, 0.08)), self._ask(3))

    async def _kill_in(self, hold_next: Callable[[], Hold]) -> None:
        hold = hold_next()
        await self._ask(2)
        await self._expect(lambda: hold.arrivals)
        await self.service.kill()
        hold.release()

    async def _expect(self, call_arrived: Callable[[], object]) -> None:
        try:
            await until(call_arrived, within=SETTLING_SECONDS)
        except TimeoutError:
            log = self.service.log[-4000:]
            raise SandboxError(f"The service stopped answering. Its log ends:\n{log}") from None

    async def _tally(self) -> Tally:
        threads: defaultdict[str | None, Thread] = defaultdict(lambda: Thread([], [], []))
        for name, said in self.asked.items():
            if 200 in said.statuses:
                threads[said.thread_ts].questions.append(name)
        for post in self.slack.posts:
            threads[post.thread_ts].posts.append(post.markdown)
        for delivery in await self.service.json("deliveries", "list", "--state", "unknown"):
            threads[delivery["thread_ts"]].unknown.append(delivery["text"])
        return tally(threads.values())


def _draft_then_answer(request: Json) -> Reply:
    turn = current_turn(request)
    name = QUESTION.findall(turn.question)[-1]
    if turn.results:
        return Reply(f"Answer to {name}.")
    return Reply(tool_call("save_draft", item_id=REQUEST["id"], body_md=f"Draft for {name}."))
