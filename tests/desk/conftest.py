import pytest

from assistant.desk.builtin.importing import import_requests
from assistant.desk.contract import Filters
from assistant.desk.remote import open_remote
from assistant.sandbox.serving import free_port
from assistant.service import desk_server
from assistant.service.desk import open_builtin


@pytest.fixture
async def builtin(store):
    async with open_builtin(store, ()) as desk:
        yield desk


@pytest.fixture
async def served(store, tmp_path, database):
    """The URL and the token of `assistant desk serve`, over the same store."""
    port, token = free_port(), "a-made-up-token-for-the-tests"
    env = {
        "ASSISTANT_DATA_DIR": str(tmp_path / "data"),
        "ASSISTANT_DESK_PORT": str(port),
        "ASSISTANT_DESK_TOKEN": token,
    }
    async with desk_server.running(env | database):
        yield f"http://127.0.0.1:{port}", token


@pytest.fixture
async def remote(served):
    async with open_remote(*served) as desk:
        yield desk


@pytest.fixture
def fill(store):
    return lambda *requests, **options: import_requests(store, requests, **options)


@pytest.fixture
def found(builtin):
    """The ids that the filters give, in order."""

    async def found(query="", **filters):
        page = await builtin.requests(Filters(query=query, limit=100, **filters))
        assert page["total"] == len(page["items"])
        return [item["id"] for item in page["items"]]

    return found
