"""Every setting, in groups. A command loads only the groups that it needs."""

from assistant.settings.variables import Environment, Loadable, SettingsError, environment

__all__ = ["Environment", "Loadable", "SettingsError", "environment"]
