"""Where the service listens, and how it runs."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from assistant.settings.group import Group


class ProcessSettings(Group):
    title = "Process"

    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8000, ge=1, le=65535, description="The port for events and /healthz.")
    concurrency: int = Field(8, ge=1, le=5000, description="Questions worked on at once.")
    grace_seconds: float = Field(
        130, ge=0, description="How long running calls may take to finish after SIGTERM."
    )
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)
    ] = Field("info", description="debug, info, warning or error.")
