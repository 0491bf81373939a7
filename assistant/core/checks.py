"""What `assistant doctor` reports of one thing that it looked at."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    subject: str
    detail: str
    fix: str = ""  # none if all is well
    serious: bool = True  # if not, the service works without the fix
