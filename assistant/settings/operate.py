"""Operating."""

from assistant.settings.group import Group


class OperateSettings(Group):
    title = "Operating"
