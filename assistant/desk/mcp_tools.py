"""What an MCP server says of its tools, and their results, made fit for the model."""

import json
import re
from typing import Any

import mcp_types
from jsonschema import Draft202012Validator, SchemaError
from referencing import Registry
from referencing.exceptions import Unresolvable

from assistant.core.effects import Ambiguous, Failed, Policy
from assistant.core.text import clean, clip
from assistant.core.tools import ToolError

MAX_SCHEMA_CHARACTERS = 20_000
MAX_DESCRIPTION_CHARACTERS = 4000


def fault(tool: mcp_types.Tool | None, policy: Policy) -> str | None:
    """Why the tool can't be offered. One bad schema makes Claude refuse every question."""
    if tool is None:
        return "the server has no tool of that name"
    if policy is Policy.READ and tool.annotations and tool.annotations.read_only_hint is False:
        return "it is listed under `read`, but the server says that it changes things"
    schema, written = tool.input_schema, json.dumps(tool.input_schema, ensure_ascii=False)
    if len(written) > MAX_SCHEMA_CHARACTERS:
        return f"its schema is over {MAX_SCHEMA_CHARACTERS:,} characters"
    if schema.get("type") != "object" or schema.keys() & {"oneOf", "anyOf", "allOf"}:
        return "Claude needs a schema that is one object, without oneOf, anyOf or allOf at its top"
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError, RecursionError:
        return "its schema is not valid JSON Schema 2020-12"
    if not all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key) for key in schema.get("properties", ())):
        return "a parameter has a name that Claude does not allow"
    if re.search(r'"\$ref": "(?!#)', written):
        return "its schema refers to another document"
    return None


def description(server: str, tool: mcp_types.Tool) -> str:
    said = clip(clean(tool.description or ""), MAX_DESCRIPTION_CHARACTERS)
    return f"From the outside server {server}, which describes it so: {said}"


def check_arguments(tool: mcp_types.Tool, arguments: Any) -> None:
    validator = Draft202012Validator(tool.input_schema, registry=Registry())  # fetches nothing
    try:
        problems = [f"{e.json_path}: {e.message}" for e in validator.iter_errors(arguments)]
    except Unresolvable, RecursionError, re.error:
        raise ToolError("This tool's schema is broken, so it can't be called.") from None
    if problems:
        raise ToolError(clip(f"Bad arguments. {'; '.join(problems)}", 2000))


def result(reply: mcp_types.CallToolResult, policy: Policy) -> str:
    parts = list(map(_text, reply.content))
    has_text = any(isinstance(block, mcp_types.TextContent) for block in reply.content)
    if reply.structured_content is not None and not has_text:
        parts.append(json.dumps(reply.structured_content, ensure_ascii=False))
    if reply.is_error:
        raise failure("\n".join(parts), policy)
    return "\n".join(parts)


def failure(said: str, policy: Policy) -> Failed:
    """A tool that failed halfway may still have changed something."""
    reason = f"the server reported an error: {clip(said, 2000)}"
    return ToolError(reason) if policy is Policy.READ else Failed(Ambiguous(reason))


def _text(block: mcp_types.ContentBlock) -> str:
    match block:
        case mcp_types.TextContent(text=text):
            return text
        case mcp_types.EmbeddedResource(resource=mcp_types.TextResourceContents(text=text)):
            return text
        case mcp_types.ResourceLink(uri=uri):
            return f"[A link, not read: {uri}]"
    return f"[Content of type {block.type}, not shown]"
