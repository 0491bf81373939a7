import re
from pathlib import Path

import pytest

from assistant.operate import metrics
from assistant.settings.process import ProcessSettings

PROJECT = Path(__file__).parents[2]
RULES = (PROJECT / "deploy/alerts.yaml").read_text()


@pytest.mark.parametrize("name", ["compose.yaml", "assistant.service"])
def test_a_stop_waits_for_longer_than_the_grace_period(name):
    text = (PROJECT / "deploy" / name).read_text()
    (seconds,) = re.findall(r"(?:stop_grace_period: |TimeoutStopSec=)(\d+)", text)
    assert int(seconds) > ProcessSettings.load({}).grace_seconds


async def test_the_rules_use_metrics_that_exist(store):
    served = metrics.Metrics().text([], await store.read(metrics.stored)).decode()
    used = set(re.findall(r"assistant_\w+", RULES))
    assert used
    assert used <= set(re.findall(r"assistant_\w+", served))


def test_the_runbook_has_every_rule():
    runbook = (PROJECT / "docs/runbook.md").read_text()
    names = re.findall(r"alert: (\w+)", RULES)
    assert names
    assert [name for name in names if f"`{name}`" not in runbook] == []
