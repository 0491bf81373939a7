import pytest

from assistant.core.tools import ToolError
from assistant.github.tree import Tree
from assistant.review.material.paths import Paths
from assistant.review.reading.context import Context
from assistant.sandbox.github.git import SUBMODULE, SYMLINK, Blob

FILES = {
    "long.py": "".join(f"line_{number} = '가나다'\n" for number in range(1, 2_001)),
    "wide.js": "x" * 20_000,
    "legacy.c": "/* 가나다 */\n".encode("euc-kr") * 2_000,
    "latin.c": b"/* caf\xe9 */\n",
    "tests/test_a.py": "assert a\n",
}
CLOSED = {
    **dict.fromkeys([".env", "deploy/.env.production", "keys/server.PEM", "secrets.yaml"], "x"),
    **dict.fromkeys(["config/credentials.json", "secrets/db.py", ".ssh/config", "id_rsa"], "x"),
    **dict.fromkeys(["README.md", "REVIEW.md", "uv.lock", "private/a.py"], "x"),
    "link.py": Blob(b".env", SYMLINK),
    "module": Blob(b"commit", SUBMODULE),
    "huge.py": "x" * (2**20 + 1),
}


@pytest.fixture
def context(client, repo):
    head = repo.commit(FILES | CLOSED | {"logo.png": b"\x89PNG\0"})
    repo.commit({"tests/test_a.py": "later\n"})
    return Context(Tree(client, repo.name, head.sha), Paths(["private/"]), lambda more: True)


async def test_it_reads_at_the_pinned_head(context):
    assert await context.read_context("./tests/test_a.py") == "Lines 1 to 1 of 1:\n1 assert a\n"
    assert "caf\ufffd" in await context.read_context("latin.c")
    assert (context.end_turn(), context.end_turn(), context.limits) == (True, False, [])


async def test_what_is_closed_is_not_even_fetched(context, github):
    for path in [*CLOSED, "tests", "../long.py", "/long.py", "tests/../.env", "link.py/x", ""]:
        with pytest.raises(ToolError):
            await context.read_context(path)
    assert "blob" not in github.calls
    with pytest.raises(ToolError, match="not text"):
        await context.read_context("logo.png")
    assert not context.end_turn()
    assert "did not get" in context.limits[0]


async def test_a_read_is_8_kib_and_a_range_reaches_further(context):
    for path in ("long.py", "wide.js", "legacy.c"):
        assert 8_000 < len((await context.read_context(path)).partition("\n")[2].encode()) <= 8_192
    further = await context.read_context("long.py", start_line=1_999, end_line=5_000)
    assert further.startswith("Lines 1999 to 2000 of 2000:\n1999 line_1999 ")
    assert len(context.limits) == 3


async def test_nothing_is_shown_twice(context, github):
    await context.read_context("long.py", 1, 50)
    context.end_turn()
    for first, last in [(1, 50), (2, 49)]:
        with pytest.raises(ToolError, match="already"):
            await context.read_context("long.py", first, last)
    assert not context.end_turn()
    assert github.calls.count("blob") == 1
