import json
from pathlib import Path

import aiohttp
import jsonschema
import pytest

from assistant.core.effects import Failed
from assistant.desk.openapi import document
from assistant.desk.remote import DENIED
from assistant.desk.request import Request

DRAFT = {"item_id": "R-1", "body_md": "Hi"}
KEY = {"Idempotency-Key": "k"}


@pytest.fixture
async def call(served, fill):
    """Gives the status, having checked the reply against the OpenAPI document."""
    url, token = served
    spec = document()
    await fill(Request("R-1", "Help"))

    async def call(method, path, headers=(), token=token, **options):
        headers = {"Authorization": f"Bearer {token}", **dict(headers)}
        async with session.request(method, url + path, headers=headers, **options) as reply:
            if reply.status != 413:
                template = "/v1/requests/{id}" if path.count("/") == 3 else path.partition("?")[0]
                described = spec["paths"][template][method]["responses"][str(reply.status)]
                schema = described["content"]["application/json"]["schema"]
                jsonschema.validate(await reply.json(), schema | {"components": spec["components"]})
            return reply.status

    async with aiohttp.ClientSession() as session:
        yield call


def test_the_published_contract_is_the_codes():
    """Renew it with `assistant desk openapi > docs/desk-api.json`."""
    published = Path(__file__).parents[2] / "docs" / "desk-api.json"
    assert json.loads(published.read_text()) == document()


async def test_every_operation_needs_the_token_and_the_owners_right_each_time(call, cli):
    async def statuses(**options):
        return {
            await call(method, path.format(id="R-1"), KEY, json=DRAFT, **options)
            for path, methods in document()["paths"].items()
            for method in methods
        }

    assert await statuses() == {200}
    assert await statuses(token="wröng") == {401}
    await cli("desk", "revoke")
    assert await statuses() == {403}
    await cli("desk", "revoke", "--deactivate")
    assert await statuses() == {401}
    await cli("desk", "grant")
    assert await statuses() == {200}


async def test_a_new_owner_is_a_new_desk_and_a_revoked_one_is_a_no(remote, cli):
    before = await remote.access()
    await cli("desk", "grant", "--account", "dana")
    assert await remote.access() != before
    await cli("desk", "revoke")
    with pytest.raises(Failed) as raised:
        await remote.access()
    assert raised.value.failure == DENIED


async def test_bad_input_gets_a_4xx(call):
    for query in ("limit=0", "colour=red", "created_after=2026", "field=plan", "cursor=-1"):
        assert await call("get", f"/v1/requests?{query}") == 400
    assert await call("get", "/v1/requests?query=a%00b&label=%00&field=a%00=b") == 200
    assert await call("get", "/v1/requests/a%00b") == 400
    assert await call("get", "/v1/requests/R-2") == 404
    assert await call("post", "/v1/drafts", json=DRAFT) == 400
    for body in (b"", b"\xff", b"[]", b"[" * 5000, json.dumps(DRAFT | {"body_md": " "})):
        assert await call("post", "/v1/drafts", KEY, data=body) == 400
    assert await call("post", "/v1/drafts", KEY, data=b" " * 300_000) == 413
    assert await call("post", "/v1/drafts", KEY, json=DRAFT) == 200
    assert await call("post", "/v1/drafts", KEY, json=DRAFT | {"body_md": "Other"}) == 409
