"""The pull-request reviewer."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, PositiveFloat, SecretStr

from assistant.settings.github import GitHubSettings, Repository
from assistant.settings.group import Listed
from assistant.settings.variables import Environment


class ReviewerSettings(GitHubSettings):
    """What one review needs, whether the service or the terminal starts it."""

    title = "Reviewer"

    review_exclude: Annotated[tuple[str, ...], Listed] = Field(
        (), description="Paths that reviews leave out, such as docs/api,*.snap."
    )
    review_max_tokens: int = Field(
        300_000, gt=0, description="Tokens for one review, cache reads and writes included."
    )
    review_max_usd: PositiveFloat = Field(2, description="What one review may cost.")
    review_max_seconds: float = Field(
        360, ge=10, le=360, description="How long the model may work on one review: 10 to 360."
    )
    review_max_usd_per_day: PositiveFloat = Field(
        20, description="What reviews may spend in a UTC day, apart from the assistant's cap."
    )

    @classmethod
    def conflicts(cls, env: Environment) -> Iterator[str]:
        yield from super().conflicts(env)
        if not {"GITHUB_TOKEN", "GITHUB_APP_ID", "GITHUB_APP_PRIVATE_KEY"} & env.keys():
            yield "Reviews need GITHUB_TOKEN, or GITHUB_APP_ID with GITHUB_APP_PRIVATE_KEY."


class ReviewSettings(ReviewerSettings):
    webhook_secret: SecretStr = Field(
        alias="GITHUB_WEBHOOK_SECRET", description="The webhook's secret. It turns reviews on."
    )
    review_repos: Annotated[tuple[Repository, ...], Listed] = Field(
        min_length=1, description="The repositories to review, as OWNER/NAME,OWNER/NAME."
    )
    review_debounce_seconds: float = Field(
        180, ge=0, description="How long a push waits, so that quick pushes cost one review."
    )
