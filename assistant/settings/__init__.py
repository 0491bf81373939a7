"""Every setting, in groups. A command loads only the groups that it needs."""

from assistant.settings.group import Environment, Group, SettingsError, environment

__all__ = ["Environment", "Group", "SettingsError", "environment"]
