"""Which MCP servers add tools."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    model_validator,
)

from assistant.settings.group import Group, Url, check_private
from assistant.settings.toml import read_toml
from assistant.settings.variables import Environment, SettingsError


class McpServer(BaseModel):
    """A table of the file that ASSISTANT_MCP_CONFIG names."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    command: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    url: Url | None = None
    token_env: str | None = None
    tools: tuple[str, ...] = Field(min_length=1)
    read: tuple[str, ...] = ()
    seconds: float = Field(30, gt=0, le=110)

    @property
    def variables(self) -> tuple[str, ...]:
        return (self.token_env,) if self.token_env else self.pass_env

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        if self.token_env if self.command else self.pass_env:
            raise ValueError("`pass_env` goes with `command`, and `token_env` with `url`")
        if unlisted := sorted(set(self.read) - set(self.tools)):
            raise ValueError(f"`read` names {', '.join(unlisted)}, which `tools` does not")
        if self.url and self.token_env:
            check_private(self.url)
        return self


class _McpFile(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    servers: dict[str, McpServer] = {}


def offered_name(server: str, tool: str) -> str:
    """What the model calls it. Claude allows fewer characters than MCP does."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", f"{server}__{tool}")[:64]


class McpSettings(Group):
    title = "MCP"

    mcp_config: Path | None = Field(
        None, description="A TOML file that lists MCP servers, and which of their tools to offer."
    )
    _servers: dict[str, McpServer] = PrivateAttr(default_factory=dict)
    _values: dict[str, str] = PrivateAttr(default_factory=dict)

    @property
    def servers(self) -> dict[str, McpServer]:
        return self._servers

    def values_for(self, server: McpServer) -> dict[str, str]:
        """The variables that the file grants to this server, and no others."""
        return {name: self._values[name] for name in server.variables}

    @classmethod
    def load(cls, env: Environment) -> Self:
        group = super().load(env)
        if path := group.mcp_config:
            group._servers = servers = read_toml("ASSISTANT_MCP_CONFIG", path, _McpFile).servers
            if problems := list(_problems(servers, env)):
                raise SettingsError([f"{path}: {problem}" for problem in problems])
            group._values = {name: env[name] for s in servers.values() for name in s.variables}
        return group


def _problems(servers: dict[str, McpServer], env: Environment) -> Iterator[str]:
    taken: dict[str, str] = {}
    for name, server in servers.items():
        yield from (
            f"{name} needs {v}, which is not set." for v in server.variables if v not in env
        )
        for tool in server.tools:
            offered, full = offered_name(name, tool), f"{tool} of {name}"
            if taken.setdefault(offered, full) != full:
                yield f"{taken[offered]} and {full} would both be called {offered}."
