"""Which desk the assistant uses, and how the built-in one is served by itself."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, SecretStr, field_validator

from assistant.settings.group import ApiUrl, FitsHeader, Group
from assistant.settings.variables import Environment


class DeskSettings(Group):
    title = "Desk"

    backend_url: ApiUrl | None = Field(
        None, description="The address of a remote desk. Unset: the built-in desk."
    )
    backend_token: Annotated[SecretStr | None, FitsHeader] = Field(
        None, description="The remote desk's bearer token."
    )

    @classmethod
    def conflicts(cls, env: Environment) -> Iterator[str]:
        url, token = "ASSISTANT_BACKEND_URL", "ASSISTANT_BACKEND_TOKEN"
        if (url in env) != (token in env):
            missing = token if url in env else url
            yield f"{missing} is not set. A remote desk needs both {url} and {token}."


class DeskServerSettings(Group):
    title = "Desk server"

    desk_token: Annotated[SecretStr, FitsHeader] = Field(
        description="The bearer token of `assistant desk serve`: 24 characters or more.",
    )
    desk_host: str = Field("127.0.0.1", description="The address that the desk listens on.")
    desk_port: int = Field(8100, ge=1, le=65535, description="The port that the desk listens on.")

    @field_validator("desk_token")
    @classmethod
    def _long_enough(cls, token: SecretStr) -> SecretStr:
        if len(token.get_secret_value()) < 24:
            raise ValueError("it needs 24 characters or more. `openssl rand -hex 32` makes one")
        return token
