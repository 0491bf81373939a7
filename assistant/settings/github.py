"""How to reach GitHub, for the reviewer and for GitHub Issues as a source."""

import re
from collections.abc import Iterator
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, Field, SecretStr, field_validator

from assistant.settings.group import Group, Url
from assistant.settings.variables import Environment

REPOSITORY = r"[\w-]+/(?!\.\.?(?![\w.-]))[\w.-]+"


def _check_repository(name: str) -> str:
    if not re.fullmatch(REPOSITORY, name, re.ASCII):
        raise ValueError("write each repository as OWNER/NAME")
    return name.lower()  # GitHub ignores case


Repository: TypeAlias = Annotated[str, AfterValidator(_check_repository)]


class GitHubSettings(Group):
    title = "GitHub"

    github_url: Url = Field(
        "https://api.github.com",
        alias="GITHUB_API_URL",
        description="GitHub's API. For Enterprise Server: https://HOST/api/v3.",
    )
    github_token: SecretStr | None = Field(
        None, alias="GITHUB_TOKEN", description="A GitHub token, unless you use a GitHub App."
    )
    github_app_id: str | None = Field(
        None, alias="GITHUB_APP_ID", description="The GitHub App's client id or app id."
    )
    github_app_key: SecretStr | None = Field(
        None, alias="GITHUB_APP_PRIVATE_KEY", description="The GitHub App's private key, as PEM."
    )

    @field_validator("github_token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr) -> SecretStr:
        if not re.fullmatch(r"[!-~]+", token.get_secret_value()):
            raise ValueError("it has a space or a character that no token has; copy it again")
        return token

    @classmethod
    def conflicts(cls, env: Environment) -> Iterator[str]:
        if ("GITHUB_APP_ID" in env) != ("GITHUB_APP_PRIVATE_KEY" in env):
            yield "A GitHub App needs both GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY."
