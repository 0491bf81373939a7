"""Where requests come from, and which MCP servers add tools."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)

from assistant.settings.github import GitHubSettings, Repository
from assistant.settings.group import Group, Listed, Url
from assistant.settings.variables import Environment, SettingsError


def _encrypted(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme != "https" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ValueError("it must start with https://, because credentials go there")
    return url


class SourcesSettings(GitHubSettings):
    title = "Sources"

    issue_repos: Annotated[tuple[Repository, ...], Listed] = Field(
        (), description="Repositories whose GitHub Issues are requests, as OWNER/NAME."
    )
    zendesk_url: Annotated[Url, AfterValidator(_encrypted)] | None = Field(
        None, alias="ZENDESK_URL", description="Your Zendesk, such as https://acme.zendesk.com."
    )
    zendesk_client_id: str | None = Field(
        None, alias="ZENDESK_CLIENT_ID", description="The identifier of a Zendesk OAuth client."
    )
    zendesk_client_secret: SecretStr | None = Field(
        None, alias="ZENDESK_CLIENT_SECRET", description="That OAuth client's secret."
    )
    zendesk_internal_notes: bool = Field(
        False,
        alias="ZENDESK_INTERNAL_NOTES",
        description="Whether to read internal notes too. They can then reach Slack and drafts.",
    )

    @field_validator("zendesk_url")
    @classmethod
    def _origin(cls, url: str) -> str:
        """People paste the address of whichever page they have open."""
        parts = urlsplit(url.lower())
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    @classmethod
    def conflicts(cls, env: Environment) -> Iterator[str]:
        yield from super().conflicts(env)
        if "ASSISTANT_ISSUE_REPOS" in env and not env.keys() & {"GITHUB_TOKEN", "GITHUB_APP_ID"}:
            yield "ASSISTANT_ISSUE_REPOS needs GITHUB_TOKEN or a GitHub App."
        zendesk = ("ZENDESK_URL", "ZENDESK_CLIENT_ID", "ZENDESK_CLIENT_SECRET")
        if 0 < len(missing := [name for name in zendesk if name not in env]) < len(zendesk):
            yield f"Zendesk also needs {' and '.join(missing)}."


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
            _encrypted(self.url)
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
            group._servers = servers = _read_servers(path)
            if problems := list(_problems(servers, env)):
                raise SettingsError([f"{path}: {problem}" for problem in problems])
            group._values = {name: env[name] for s in servers.values() for name in s.variables}
        return group


def _read_servers(path: Path) -> dict[str, McpServer]:
    try:
        return _McpFile.model_validate(tomllib.loads(path.read_text("utf-8-sig"))).servers
    except ValidationError as error:
        problems = [
            f"{path}: {'.'.join(map(str, e['loc']))}: {e['msg'].removeprefix('Value error, ')}"
            for e in error.errors()
        ]
        raise SettingsError([p.replace("a valid tuple", "a list") for p in problems]) from None
    except (OSError, ValueError) as error:
        raise SettingsError([f"ASSISTANT_MCP_CONFIG: can't read it as TOML: {error}"]) from None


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
