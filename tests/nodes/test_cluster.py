"""Real processes."""

import asyncio
import signal

import pytest
from slack_sdk.web.async_client import AsyncWebClient

from assistant.sandbox import STRANGER, until
from tests.nodes.cluster import Cluster, takeover_seconds, weather_faults

pytestmark = pytest.mark.slow


async def test_the_count_notices_a_reply_that_is_missing_doubled_or_early(
    sandbox, tmp_path, postgres_url, node
):
    cluster = Cluster(sandbox, tmp_path, postgres_url, 0)
    await node()  # makes the tables
    first = await cluster.mention()
    await cluster.mention(thread=first)
    await cluster.mention()
    env = sandbox.environment(tmp_path)
    slack = AsyncWebClient(env["SLACK_BOT_TOKEN"], env["SLACK_API_URL"])
    for number in (1, 0, 0):
        text = f"Answer to question {number}."
        await slack.chat_postMessage(channel=first.channel, thread_ts=first.ts, text=text)
    counts = cluster.count()
    assert [counts[name] for name in ("answered", "lost", "twice", "out_of_order")] == [2, 1, 1, 1]


@pytest.mark.timeout(600)
async def test_three_nodes_lose_nothing_and_repeat_nothing_through_every_fault(
    sandbox, tmp_path, own_postgres
):
    cluster = await Cluster(sandbox, tmp_path, own_postgres.create(), 3, model_seconds=0.3).start()
    counts = await weather_faults(cluster, own_postgres)
    assert counts["answered"] > 0.97 * counts["questions"], counts
    assert all([await node.healthy() for node in cluster.nodes])


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
async def test_a_dead_or_frozen_node_s_question_is_taken_over_within_ten_seconds(
    sandbox, tmp_path, postgres_url, fault
):
    cluster = Cluster(sandbox, tmp_path, postgres_url, 2)
    assert await takeover_seconds(cluster, lambda node: node.send(fault)) < 10
    cluster.nodes[0].resume()
    await cluster.nodes[0].terminate()  # so whatever it meant to do on waking is done
    assert cluster.check()["answered"] == 1
    assert cluster.rows("SELECT state FROM calls ORDER BY id") == [("unknown",), ("billed",)]


async def test_capacity_is_exact_across_nodes(sandbox, tmp_path, postgres_url):
    cluster = await Cluster(sandbox, tmp_path, postgres_url, 2, ASSISTANT_MAX_PENDING=5).start()
    sandbox.model.hold_next(times=5)
    asked = [await sandbox.mention("Question", events=()) for _ in range(24)]
    statuses = await asyncio.gather(*(cluster.send(said, "app_mention") for said in asked))
    assert sorted(statuses) == [200] * 5 + [503] * 19


async def test_twin_events_on_two_nodes_explain_an_ignored_mention_once(
    sandbox, tmp_path, postgres_url
):
    cluster = await Cluster(sandbox, tmp_path, postgres_url, 2).start()
    await cluster.ask(user=STRANGER)
    await (await cluster.ask()).reply()
    assert len(sandbox.slack.ephemerals) == 1


@pytest.mark.parametrize(("fault", "mend"), [("crash", "start"), ("pause", "resume")])
async def test_intake_says_503_in_time_while_the_database_is_away(
    sandbox, tmp_path, own_postgres, fault, mend
):
    cluster = await Cluster(sandbox, tmp_path, own_postgres.create(), 1).start()
    getattr(own_postgres, fault)()
    asked = [await sandbox.mention("Question", events=()) for _ in range(12)]
    # The sandbox gives up after three seconds, as Slack does.
    statuses = await asyncio.gather(*(cluster.send(said, "app_mention") for said in asked))
    assert statuses == [503] * 12
    getattr(own_postgres, mend)()
    await until(cluster.nodes[0].healthy)
    assert await cluster.send(asked[0], "app_mention") == 200
    assert "Answer to Question." in (await asked[0].reply()).markdown
