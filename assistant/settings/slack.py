"""The Slack app, who may ask it and where, and how much."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
)

from assistant.settings.group import ApiUrl, FitsHeader, Group, Listed
from assistant.settings.toml import read_toml
from assistant.settings.variables import Environment, SettingsError

PER_PERSON_PER_DAY = 50


def _ids(initials: str, ids: tuple[str, ...]) -> tuple[str, ...]:
    if not ids or not all(re.fullmatch(f"[{initials}][A-Z0-9_]+", one) for one in ids):
        raise ValueError(
            f"expected ids such as {initials[0]}012AB3CD, with commas between, and no names."
            " `assistant init` finds them by name."
        )
    return ids


People = Annotated[tuple[str, ...], Listed, AfterValidator(partial(_ids, "UW"))]
Channels = Annotated[tuple[str, ...], Listed, AfterValidator(partial(_ids, "CG"))]


class ChannelSettings(BaseModel):
    """One table of the channels file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    instructions: str = ""
    model: str | None = None
    max_usd_per_day: PositiveFloat | None = None


class SlackFeatures(Group):
    """What decides the app's scopes, and so is known before there is a token."""

    title = "Slack"

    direct_messages: bool = Field(False, description="Answer allowed people's direct messages.")
    public_channels: bool = Field(False, description="Answer in allowed channels that are public.")


class SlackSettings(SlackFeatures):
    bot_token: Annotated[SecretStr, FitsHeader] = Field(
        alias="SLACK_BOT_TOKEN", description="The app's Bot User OAuth Token (xoxb-…)."
    )
    signing_secret: SecretStr | None = Field(
        None, alias="SLACK_SIGNING_SECRET", description="The app's signing secret, for HTTP events."
    )
    app_token: Annotated[SecretStr | None, FitsHeader] = Field(
        None,
        alias="SLACK_APP_TOKEN",
        description="An app-level token (xapp-…). If set, events come by Socket Mode.",
    )
    api_url: ApiUrl = Field(
        "https://slack.com/api/", alias="SLACK_API_URL", description="The Web API's address."
    )
    allowed_users: People = Field(description="The ids of the people who may ask.")
    allowed_channels: Channels = Field(description="The ids of the channels where it answers.")
    max_per_day: PositiveInt | None = Field(
        None,
        description=f"Questions in 24 hours, in all. Unset: {PER_PERSON_PER_DAY} for each person.",
    )
    max_pending: PositiveInt = Field(10, description="Questions accepted and not yet answered.")
    max_per_thread: PositiveInt = Field(40, description="Questions in one thread.")
    channels_file: Path | None = Field(
        None, description="A TOML file with instructions, a model and a budget for each channel."
    )

    @classmethod
    def conflicts(cls, env: Environment) -> Iterator[str]:
        if not env.keys() & {"SLACK_SIGNING_SECRET", "SLACK_APP_TOKEN"}:
            yield (
                "SLACK_SIGNING_SECRET is not set. Set it for events over HTTP,"
                " or SLACK_APP_TOKEN for Socket Mode."
            )
        if path := env.get("ASSISTANT_CHANNELS_FILE"):
            allowed = env.get("ASSISTANT_ALLOWED_CHANNELS", "").replace(",", " ").split()
            try:
                for channel in _read_channels(Path(path)):
                    if channel not in allowed:
                        yield (
                            f"ASSISTANT_CHANNELS_FILE: [{channel}] is not an id in"
                            " ASSISTANT_ALLOWED_CHANNELS"
                        )
            except SettingsError as error:
                yield from error.problems

    def channels(self) -> dict[str, ChannelSettings]:
        return _read_channels(self.channels_file) if self.channels_file else {}


def _read_channels(path: Path) -> dict[str, ChannelSettings]:
    return read_toml("ASSISTANT_CHANNELS_FILE", path, dict[str, ChannelSettings])
