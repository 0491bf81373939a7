"""A real MCP server for the tests: `mcp_server.py` speaks stdio, `mcp_server.py PORT` HTTP."""

# ruff: noqa: ASYNC240

import asyncio
import os
import sys
from pathlib import Path

import mcp_types as types
import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

BAD_SCHEMAS = {
    "either": {"type": "object", "anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
    "invalid": {"type": "object", "properties": {"a": {"type": "words"}}},
    "spaced": {"type": "object", "properties": {"first name": {"type": "string"}}},
    "distant": {"type": "object", "properties": {"a": {"$ref": "other.json"}}},
}


class Wiki(MCPServer):
    async def list_tools(self):
        bad = [types.Tool(name=name, input_schema=schema) for name, schema in BAD_SCHEMAS.items()]
        tools = [*await super().list_tools(), *bad]
        return [tool for tool in tools if not Path(f"hide-{tool.name}").exists()]


server = Wiki("wiki", log_level="ERROR")


@server.tool(name="pages.search")
def search(query: str) -> str:
    """Finds pages."""
    return f"{query}: refunds take five days"


@server.tool(annotations=types.ToolAnnotations(read_only_hint=False))
def append(text: str, then: str = "answer") -> str:
    with Path("appended").open("a") as file:
        file.write(text)
    if then == "exit":
        os._exit(1)
    if then == "fail":
        raise ToolError("the disk is full")
    return "appended"


@server.tool(annotations=types.ToolAnnotations(read_only_hint=True))
def process() -> str:
    return f"{os.getpid()} {' '.join(os.environ)}"


@server.tool(structured_output=False)
def picture():
    return types.ImageContent(type="image", data="AAAA", mime_type="image/png")


@server.tool()
async def hang() -> str:
    await asyncio.Event().wait()


def guarded(app):
    async def guard(scope, receive, send):
        if scope["type"] == "http" and (b"authorization", b"Bearer key") not in scope["headers"]:
            await send({"type": "http.response.start", "status": 401})
            await send({"type": "http.response.body"})
        else:
            await app(scope, receive, send)

    return guard


if __name__ == "__main__":
    if sys.argv[1:]:
        uvicorn.run(guarded(server.streamable_http_app()), port=int(sys.argv[1]), log_level="error")
    else:
        server.run()
