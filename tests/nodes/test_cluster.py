"""Real processes."""

import asyncio
import signal

import pytest

from assistant.sandbox import until
from tests.nodes.cluster import Cluster, takeover_seconds, weather_faults

pytestmark = pytest.mark.slow


@pytest.mark.timeout(300)
async def test_three_nodes_lose_nothing_and_repeat_nothing_through_every_fault(
    sandbox, tmp_path, own_postgres
):
    cluster = await Cluster(sandbox, tmp_path, own_postgres.create(), 3, model_seconds=0.3).start()
    counts = await weather_faults(cluster, own_postgres)
    assert (counts["lost"], counts["twice"]) == (0, 0), counts
    assert counts["answered"] > 0.97 * counts["questions"], counts
    assert counts["model_calls"] <= counts["calls_in_ledger"], counts
    assert all([await node.healthy() for node in cluster.nodes])


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
async def test_a_dead_or_frozen_node_s_question_is_taken_over_within_ten_seconds(
    sandbox, tmp_path, postgres_url, fault
):
    cluster = Cluster(sandbox, tmp_path, postgres_url, 2)
    assert await takeover_seconds(cluster, lambda node: node.send(fault)) < 10
    cluster.nodes[0].resume()
    await cluster.nodes[0].terminate()  # so whatever it meant to do on waking is done
    assert cluster.count()["answered"] == 1
    assert cluster.rows("SELECT state FROM calls ORDER BY id") == [("unknown",), ("billed",)]


async def test_capacity_is_exact_across_nodes(sandbox, tmp_path, postgres_url):
    cluster = await Cluster(sandbox, tmp_path, postgres_url, 2, ASSISTANT_MAX_PENDING=5).start()
    sandbox.model.hold_next(times=5)
    asked = [await sandbox.mention("Question", events=()) for _ in range(24)]
    statuses = await asyncio.gather(*(cluster.send(said, "app_mention") for said in asked))
    assert sorted(statuses) == [200] * 5 + [503] * 19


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
    assert "The answer." in (await asked[0].reply()).markdown
