"""Who we are in the workspace."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bot:
    team: str
    id: str  # one for each app and workspace
    user: str
    site: str
    workspace: str = ""
    name: str = ""
