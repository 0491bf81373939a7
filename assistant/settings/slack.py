"""Slack."""

from assistant.settings.group import Group


class SlackSettings(Group):
    title = "Slack"
