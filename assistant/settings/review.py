"""Reviewer."""

from assistant.settings.group import Group


class ReviewSettings(Group):
    title = "Reviewer"
