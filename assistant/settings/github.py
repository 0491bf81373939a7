"""How to reach GitHub, for the reviewer and for GitHub Issues as a source."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from assistant.settings.group import ApiUrl, FitsHeader, Group
from assistant.settings.variables import Environment

REPOSITORY = r"[\w-]+/(?!\.\.?(?![\w.-]))[\w.-]+"


def _check_repository(name: str) -> str:
    if not re.fullmatch(REPOSITORY, name, re.ASCII):
        raise ValueError("write each repository as OWNER/NAME")
    return name.lower()  # GitHub ignores case


Repository = Annotated[str, AfterValidator(_check_repository)]


class GitHubSettings(Group):
    title = "GitHub"

    github_url: ApiUrl = Field(
        "https://api.github.com",
        alias="GITHUB_API_URL",
        description="GitHub's API. For Enterprise Server: https://HOST/api/v3.",
    )
    github_token: Annotated[SecretStr | None, FitsHeader] = Field(
        None, alias="GITHUB_TOKEN", description="A GitHub token, unless you use a GitHub App."
    )
    github_app_id: str | None = Field(
        None, alias="GITHUB_APP_ID", description="The GitHub App's client id or app id."
    )
    github_app_key: SecretStr | None = Field(
        None, alias="GITHUB_APP_PRIVATE_KEY", description="The GitHub App's private key, as PEM."
    )

    @classmethod
    def conflicts(cls, env: Environment) -> Iterator[str]:
        if ("GITHUB_APP_ID" in env) != ("GITHUB_APP_PRIVATE_KEY" in env):
            yield "A GitHub App needs both GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY."
