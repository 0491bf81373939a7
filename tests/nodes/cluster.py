"""Real `assistant serve` processes on one PostgreSQL, behind a balancer that takes turns."""

import asyncio
import itertools
import time
from collections import Counter, defaultdict
from contextlib import asynccontextmanager

import psycopg

from assistant.sandbox import Reply, until
from assistant.sandbox.model.turn import current_turn

NO_LIMITS = {
    "ASSISTANT_MAX_PER_DAY": 10**6,
    "ASSISTANT_MAX_PENDING": 10**6,
    "ASSISTANT_MAX_USD_PER_DAY": 10**6,
}


def _answer(request):
    """Names the question, so that each reply and each model call can be traced to it."""
    return f"Answer to {current_turn(request).question}."


class Cluster:
    def __init__(self, sandbox, folder, url, size, *, model_seconds=0, **settings):
        self.sandbox = sandbox
        self.url = url
        settings = NO_LIMITS | {"ASSISTANT_DATABASE_URL": url} | settings
        self.nodes = [sandbox.process(folder / f"node-{n}", **settings) for n in range(size)]
        self.questions = {}  # by their text
        self._numbers = itertools.count()
        self._turns = itertools.cycle(self.nodes)
        sandbox.slack.events.echoes = False
        sandbox.model.respond = lambda request: Reply(_answer(request), delay=model_seconds)

    async def start(self):
        await asyncio.gather(*(node.start() for node in self.nodes))
        return self

    def send(self, said, event, node=None):
        """One attempt to deliver one event; gives its status."""

        async def attempt():
            self.sandbox.slack.events.url = f"{(node or next(self._turns)).url}/slack/events"
            return (await said.deliver([event]))[0]

        return asyncio.create_task(attempt())

    async def mention(self, **where):
        """Sends no event yet."""
        text = f"question {next(self._numbers)}"
        said = self.questions[text] = await self.sandbox.mention(text, events=(), **where)
        return said

    async def ask(self, **where):
        """Sends both of a mention's events at once, each again and again until it is taken."""
        said = await self.mention(**where)

        async def insist(event):
            while await self.send(said, event) != 200:  # noqa: ASYNC110
                await asyncio.sleep(0.25)

        await asyncio.gather(*map(insist, said.payloads))
        return said

    @asynccontextmanager
    async def steady_load(self, per_second):
        """Two questions in each thread, the second while the first is being answered."""

        async def ask_twice():
            await self.ask(thread=await self.ask())

        async def keep_asking():
            start = time.monotonic()
            for number in itertools.count(2, 2):
                askers.create_task(ask_twice())
                await asyncio.sleep(start + number / per_second - time.monotonic())

        async with asyncio.TaskGroup() as askers:
            load = askers.create_task(keep_asking())
            yield
            load.cancel()

    def rows(self, sql):
        with psycopg.connect(self.url) as connection:
            return connection.execute(sql).fetchall()

    async def settled(self):
        """Every job has ended, and each unknown delivery has been looked for."""
        open_work = (
            "SELECT 1 FROM jobs WHERE ended_at IS NULL UNION SELECT 1 FROM deliveries"
            " WHERE state IN ('ready', 'delivering') OR (state = 'unknown' AND looks = 0)"
        )
        await until(lambda: not self.rows(open_work), "the work to end", within=60)

    def count(self):
        """What Slack and the model saw, against what was asked.

        The database is asked only about what Slack never saw: is it in front of the operator?
        """
        threads = defaultdict(dict)
        for text, said in self.questions.items():
            threads[said.thread_ts][f"Answer to {text}."] = said
        unknown = self.rows(
            "SELECT address::json->>'thread_ts' FROM deliveries WHERE state = 'unknown'"
        )
        counts = Counter()
        for thread_ts, asked in threads.items():
            replies = [reply.markdown for reply in next(iter(asked.values())).replies]
            answers = [answer for reply in replies for answer in asked if answer in reply]
            missing, notices = len(asked) - len(set(answers)), len(replies) - len(answers)
            told = min(missing, notices)
            in_doubt = min(missing - told, unknown.count((thread_ts,)))
            counts.update(
                answered=len(set(answers)),
                told_of_failure=told,
                unknown=in_doubt,
                lost=missing - told - in_doubt,
                twice=len(replies) - len(set(answers)) - told,
                out_of_order=answers != sorted(answers, key=list(asked).index),
            )
        calls = Counter(map(_answer, self.sandbox.model.requests))
        [(ledger,)] = self.rows("SELECT count(*) FROM calls")
        return {
            "questions": len(self.questions),
            **counts,
            "model_calls": calls.total(),
            "calls_in_ledger": ledger,
            "most_calls_for_one": max(calls.values(), default=0),
        }

    def check(self):
        """Gives the counts, unless they show a broken guarantee."""
        counts = self.count()
        assert counts["lost"] == counts["twice"] == counts["out_of_order"] == 0, counts
        assert counts["model_calls"] <= counts["calls_in_ledger"], counts
        assert counts["most_calls_for_one"] <= 2, counts  # a question has two attempts
        return counts


async def weather_faults(cluster, server, per_second=10):
    """Steady load through every kind of fault. Gives the counts, and the slowest drain."""
    slack, drains = cluster.sandbox.slack, []

    async def served(seconds=1):
        """Until the nodes that are left have answered that many seconds' worth of questions."""
        goal = len(slack.posts) + seconds * per_second
        await until(lambda: len(slack.posts) >= goal, "more replies", within=40)

    async with cluster.steady_load(per_second):
        for node in cluster.nodes:
            await served()
            await node.kill()
            await served(2)
            await node.start()
        for node, seconds in zip(cluster.nodes, (1, 4, 10), strict=True):  # the lease is 6 s
            await served()
            node.pause()
            await asyncio.gather(served(), asyncio.sleep(seconds))
            node.resume()
        for node in cluster.nodes:
            await served()
            began = time.monotonic()
            assert await node.terminate() == 0, node.log[-2000:]
            drains.append(time.monotonic() - began)
            await node.start()
        for stop, seconds in ((server.stop, 0), (server.crash, 8)):
            await served()
            await asyncio.to_thread(stop)
            await asyncio.sleep(seconds)
            await asyncio.to_thread(server.start)
        await served(2)
    await cluster.settled()
    return cluster.check() | {"slowest_drain_seconds": round(max(drains), 1)}


async def takeover_seconds(cluster, fault):
    """From `fault(node)` on the node that is answering, to the reply from the other."""
    first, second = cluster.nodes
    await first.start()
    hold = cluster.sandbox.model.hold_next()
    said = await cluster.mention()
    assert await cluster.send(said, "app_mention", first) == 200
    await hold.reached()
    await second.start()
    lease = "SELECT lease_until FROM jobs"
    before = cluster.rows(lease)
    await until(lambda: cluster.rows(lease) != before, "a renewal")  # the worst moment
    fault(first)
    began = time.monotonic()
    await said.reply()
    hold.release()
    return time.monotonic() - began
