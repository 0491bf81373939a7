"""The console, alerts and retention."""

import re
from collections.abc import Iterator

from pydantic import Field, SecretStr

from assistant.settings.group import Group, Url
from assistant.settings.process import ProcessSettings
from assistant.settings.variables import Environment

SHORTEST_TOKEN = 16


class OperateSettings(Group):
    title = "Operating"

    console_port: int | None = Field(
        None, ge=1, le=65535, description="The port for the console and /metrics. Unset: off."
    )
    console_host: str = Field("127.0.0.1", description="The address that the console listens on.")
    console_token: SecretStr | None = Field(
        None, description="Signs operators in, and is the bearer token for /metrics."
    )
    console_url: Url | None = Field(
        None, description="Where operators reach the console, for the link in an alert."
    )
    alert_channel: str | None = Field(
        None, description="The id of the Slack channel or person that gets alerts. Unset: off."
    )
    # Catch-up looks back a day, and would answer again a question whose job had been removed.
    retention_days: int | None = Field(
        None, ge=2, description="Days to keep a finished conversation, 2 or more. Unset: for good."
    )

    @classmethod
    def conflicts(cls, env: Environment) -> Iterator[str]:
        port, token = env.get("ASSISTANT_CONSOLE_PORT"), env.get("ASSISTANT_CONSOLE_TOKEN", "")
        if port and len(token) < SHORTEST_TOKEN:
            yield (
                f"ASSISTANT_CONSOLE_TOKEN needs {SHORTEST_TOKEN} characters or more while the"
                " console is on. Make one with `openssl rand -hex 32`."
            )
        if port == env.get("ASSISTANT_PORT", str(ProcessSettings.model_fields["port"].default)):
            yield "ASSISTANT_CONSOLE_PORT must differ from ASSISTANT_PORT, which is public."
        if channel := env.get("ASSISTANT_ALERT_CHANNEL"):
            if not re.fullmatch(r"[CDGUW][A-Z0-9]+", channel):
                yield "ASSISTANT_ALERT_CHANNEL must be an id such as C0123ABCD, and not a name."
            if not {"SLACK_BOT_TOKEN", "SLACK_BOT_TOKEN_FILE"} & env.keys():
                yield "ASSISTANT_ALERT_CHANNEL needs SLACK_BOT_TOKEN: alerts go through Slack."

    @property
    def console_link(self) -> str | None:
        if self.console_url:
            return self.console_url.rstrip("/")
        return f"http://localhost:{self.console_port}" if self.console_port else None
