from datetime import UTC, datetime

from assistant.desk.builtin import statistics
from assistant.desk.request import Request


def at(month, day):
    return datetime(2026, month, day, 12, tzinfo=UTC).timestamp()


async def test_the_snapshot_has_counts_ages_and_arrivals(fill, store, monkeypatch):
    def on_a_wednesday(tx):
        tx.now = at(3, 18)
        return statistics.snapshot(tx)

    monkeypatch.setattr(statistics, "TOP", 2)
    await fill(
        Request("a", "", status="Open", assignee="Ann", created_at=at(3, 16), waiting_since=1),
        Request("b", "", status="Open", labels=("bug", "BUG", "ui"), created_at=at(3, 15)),
        Request("c", "", status="Done", is_open=False, labels=("ux",), created_at=at(2, 24)),
        Request("d", "", status="Open", priority="High"),
    )
    stats = await store.read(on_a_wednesday)
    assert stats["as_of"] == "2026-03-18T12:00:00Z"
    assert (stats["total"], stats["open"], stats["waiting_for_us"]) == (4, 3, 1)
    assert stats["by_status"] == {"Open": {"total": 3, "open": 3}, "Done": {"total": 1, "open": 0}}
    assert stats["by_assignee"]["(unassigned)"] == {"total": 3, "open": 2}
    assert stats["by_priority"]["High"] == {"total": 1, "open": 1}
    assert stats["by_label"]["BUG"] == {"total": 1, "open": 1}
    assert stats["by_label"]["(not shown)"].startswith("1 more")
    assert {age: n for age, n in stats["age_of_open"].items() if n} == {"2-7 days": 2, "no date": 1}
    assert stats["arrivals_by_week_from_monday"] == {
        "2026-02-23": 1,
        "2026-03-02": 0,
        "2026-03-09": 1,
        "2026-03-16": 1,
    }
