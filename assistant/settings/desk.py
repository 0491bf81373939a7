"""Desk."""

from assistant.settings.group import Group


class DeskSettings(Group):
    title = "Desk"
