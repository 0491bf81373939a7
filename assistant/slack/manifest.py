"""The Slack app, with only the scopes that the enabled features need."""

import json
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

from assistant.settings import Environment
from assistant.settings.slack import SlackFeatures
from assistant.slack.posts import Json

MAX_NAME = 35
EVENTS_PATH = "/slack/events"


@dataclass(frozen=True)
class App:
    direct_messages: bool = False
    public_channels: bool = False
    alerts_a_person: bool = False

    @classmethod
    def configured(cls, env: Environment) -> Self:
        features = SlackFeatures.load(env)
        alerts_a_person = env.get("ASSISTANT_ALERT_CHANNEL", "").startswith(("U", "W", "D"))
        return cls(features.direct_messages, features.public_channels, alerts_a_person)

    @property
    def scopes(self) -> list[str]:
        needed = {
            *("app_mentions:read", "chat:write", "groups:history", "groups:read"),
            *("users:read", "files:read", "reactions:write"),
            *(("channels:history", "channels:read") if self.public_channels else ()),
            *(("im:history", "im:read") if self.direct_messages else ()),
            *(("im:history", "im:write") if self.alerts_a_person else ()),
        }
        return sorted(needed)

    @property
    def events(self) -> list[str]:
        return [
            *("app_mention", "message.groups"),
            *(("message.channels",) if self.public_channels else ()),
            *(("message.im",) if self.direct_messages else ()),
            *("app_uninstalled", "tokens_revoked"),
        ]

    def manifest(self, name: str, url: str | None) -> Json:
        """For events over HTTP at the service's public URL, or without one for Socket Mode."""
        target = url and url.rstrip("/").removesuffix(EVENTS_PATH) + EVENTS_PATH
        return {
            "display_information": {
                "name": name,
                "description": "Answers from the team's request box and drafts replies.",
            },
            "features": {
                "bot_user": {"display_name": name, "always_online": False},
                "app_home": {
                    "home_tab_enabled": False,
                    "messages_tab_enabled": self.direct_messages or self.alerts_a_person,
                    "messages_tab_read_only_enabled": not self.direct_messages,
                },
            },
            "oauth_config": {"scopes": {"bot": self.scopes}},
            "settings": {
                "event_subscriptions": {"bot_events": self.events}
                | ({"request_url": target} if target else {}),
                "socket_mode_enabled": not url,
                "org_deploy_enabled": False,
                "token_rotation_enabled": False,
            },
        }


def over_http(env: Environment) -> bool:
    return "SLACK_SIGNING_SECRET" in env and "SLACK_APP_TOKEN" not in env


def creation_link(manifest: Json) -> str:
    compact = json.dumps(manifest, separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"
