"""One query means the same on both databases."""

import time

import pytest

from assistant.core.inbox import State

pytestmark = pytest.mark.both_databases

TABLE = "CREATE TABLE t (name TEXT, day INTEGER, usd REAL) STRICT;"


async def test_a_row_has_names_and_positions_and_unpacks_both_ways(store):
    row = await store.read(lambda tx: tx.row("SELECT 1 AS one, ? AS two", "둘"))
    assert (row[0], row["two"], row[-1], len(row)) == (1, "둘", "둘", 2)
    assert ([*row], {**row}) == ([1, "둘"], {"one": 1, "two": "둘"})


async def test_sums_and_counts_are_plain_numbers(store):
    def totals(tx):
        tx.execute_script(TABLE)
        tx.execute_many("INSERT INTO t VALUES (?, ?, ?)", [("a", 2**40, 0.1), ("b", 1, 0.2)])
        return [*tx.row("SELECT count(*), sum(day), avg(day), sum(usd) FROM t")]

    found = await store.write(totals)
    assert found == [2, 2**40 + 1, 2**39 + 0.5, 0.1 + 0.2]
    assert [type(value) for value in found] == [int, int, float, float]


async def test_percent_signs_and_quoted_question_marks_are_not_placeholders(store):
    sql = "SELECT 'it''s ?', 7 % ?, ? AS \"why?\" -- isn't it?\n WHERE '100%s' LIKE '1%' || ?"
    assert [*await store.read(lambda tx: tx.row(sql, 4, "$1", "s"))] == ["it's ?", 3, "$1"]


async def test_enums_and_booleans_are_bound_by_value(store):
    def put(tx):
        tx.execute_script(TABLE)
        tx.execute("INSERT INTO t VALUES (?, ?, ?)", State.QUEUED, True, 1)
        return [*tx.row("SELECT * FROM t")]

    assert await store.write(put) == ["queued", 1, 1.0]


async def test_a_migration_keeps_its_names_and_strings(store):
    def make(tx):
        tx.execute_script(
            "-- It's a TEXT.\n"
            "CREATE TABLE t (id INTEGER PRIMARY KEY, text TEXT DEFAULT 'REAL', at REAL) STRICT;\n"
        )
        return [*tx.row("INSERT INTO t (at) VALUES (?) RETURNING *", 1_800_000_000.123456)]

    assert await store.write(make) == [1, "REAL", 1_800_000_000.123456]
    assert await store.read(lambda tx: (tx.has_table("t"), tx.has_table("u"))) == (True, False)


async def test_the_clock_counts_seconds_since_1970(store):
    before = time.time()
    assert before - 0.001 <= await store.write(lambda tx: tx.now) <= time.time()
