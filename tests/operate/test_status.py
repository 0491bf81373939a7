import json

import pytest

from assistant.sandbox import until
from tests.operate.scenes import column, question, unknown_effect


@pytest.mark.both_databases
async def test_the_exit_code_tells_a_monitor_how_things_stand(service, store, cli):
    assert (await cli("status")).exit_code == 2
    await service.start()
    await until(lambda: column(store, "SELECT 1 FROM duties WHERE name = 'watch' AND runs > 0"))
    assert (await cli("status")).exit_code == 0

    job = await store.write(question, state="failed", reason="timeout", delivery="unknown")
    await store.write(unknown_effect, job)
    result = await cli("status", "--json")
    concerns = json.loads(result.output)["concerns"]
    assert result.exit_code == 1
    assert [each["kind"] for each in concerns] == ["unknown_delivery", "unknown_effect", "refusal"]

    for concern in concerns:
        command = concern["command"].replace("show", "dismiss").split()[1:]
        assert (await cli(*command)).exit_code == 0
    assert (await cli("status")).exit_code == 0
    assert len(await column(store, "SELECT id FROM decisions")) == 3


@pytest.mark.sqlite
async def test_a_wrong_folder_is_never_all_well(cli):
    result = await cli("status")
    assert (result.exit_code, "no database" in result.output) == (2, True)
