"""All the settings of `assistant serve`, with every problem named at once."""

from dataclasses import dataclass
from typing import Any, Self

from assistant.settings.desk import DeskSettings
from assistant.settings.mcp import McpSettings
from assistant.settings.model import AgentSettings, ModelSettings
from assistant.settings.operate import OperateSettings
from assistant.settings.process import ProcessSettings
from assistant.settings.review import ReviewSettings
from assistant.settings.slack import SlackSettings
from assistant.settings.sources import SourcesSettings
from assistant.settings.store import StoreSettings
from assistant.settings.variables import Environment, Loadable, SettingsError

GROUPS: dict[str, type[Loadable]] = {
    "slack": SlackSettings,
    "model": ModelSettings,
    "agent": AgentSettings,
    "desk": DeskSettings,
    "sources": SourcesSettings,
    "mcp": McpSettings,
    "review": ReviewSettings,
    "process": ProcessSettings,
    "store": StoreSettings,
    "operate": OperateSettings,
}


@dataclass(frozen=True)
class Settings:
    model: ModelSettings
    agent: AgentSettings
    desk: DeskSettings
    sources: SourcesSettings
    mcp: McpSettings
    process: ProcessSettings
    store: StoreSettings
    operate: OperateSettings
    slack: SlackSettings | None = None
    review: ReviewSettings | None = None

    @classmethod
    def load(cls, env: Environment) -> Self:
        given = {name.removesuffix("_FILE") for name, value in env.items() if value}
        reviews = "GITHUB_WEBHOOK_SECRET" in given
        slack = not reviews or bool(given & {"SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"})
        groups: dict[str, Any] = {}
        problems: list[str] = []
        for name, group in GROUPS.items():
            if {"slack": slack, "review": reviews}.get(name, True):
                try:
                    groups[name] = group.load(env)
                except SettingsError as error:
                    problems += error.problems
        if problems:
            raise SettingsError(list(dict.fromkeys(problems)))
        return cls(**groups)
