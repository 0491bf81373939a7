"""Where requests come from."""

from collections.abc import Iterator
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import (
    Field,
    SecretStr,
    field_validator,
)

from assistant.settings.github import GitHubSettings, Repository
from assistant.settings.group import ApiUrl, Listed
from assistant.settings.variables import Environment


class SourcesSettings(GitHubSettings):
    title = "Sources"

    issue_repos: Annotated[tuple[Repository, ...], Listed] = Field(
        (), description="Repositories whose GitHub Issues are requests, as OWNER/NAME."
    )
    zendesk_url: ApiUrl | None = Field(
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
