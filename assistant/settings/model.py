"""Which model answers, what it may cost, and what the team adds to the assistant."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, FilePath, Json, PositiveFloat, SecretStr

from assistant.settings.group import ApiUrl, FitsHeader, Group, Listed
from assistant.settings.variables import Environment


class ModelSettings(Group):
    title = "Model"

    api_key: Annotated[SecretStr | None, FitsHeader] = Field(
        None, alias="ANTHROPIC_API_KEY", description="Your key for the Claude API."
    )
    base_url: ApiUrl | None = Field(
        None, alias="ANTHROPIC_BASE_URL", description="Another address for the Claude API."
    )
    provider: Literal["anthropic", "bedrock", "vertex"] = Field(
        "anthropic",
        description="anthropic, bedrock or vertex. A cloud uses its own SDK's credentials.",
    )
    model: str = Field("claude-sonnet-5-6", description="The model's id.")
    fallback_models: Annotated[tuple[str, ...], Listed] = Field(
        (), description="Models to try in turn when it is overloaded or not available."
    )
    prices: Json[dict[str, tuple[PositiveFloat, PositiveFloat, PositiveFloat]]] | None = Field(
        None,
        description='Dollars per million tokens, as JSON: {"id": [input, output, cache read]}.',
    )

    @classmethod
    def conflicts(cls, env: Environment) -> Iterator[str]:
        direct = env.get("ASSISTANT_PROVIDER", "anthropic") == "anthropic"
        if direct and "ANTHROPIC_API_KEY" not in env:
            yield "ANTHROPIC_API_KEY is not set. Your key for the Claude API."


class AgentSettings(Group):
    title = "Assistant"

    max_usd_per_day: PositiveFloat = Field(
        20, description="What the assistant may spend in a UTC day, in estimated dollars."
    )
    max_usd_per_question: PositiveFloat = Field(2, description="What one question may cost.")
    instructions_file: FilePath | None = Field(
        None, description="A UTF-8 text file with your own instructions for the assistant."
    )
    tools_module: str | None = Field(
        None, description="A module's name or a .py file with your own tools."
    )
