"""Times are seconds since the epoch, and are written in UTC."""

from datetime import UTC, datetime

DAY = 86_400


def utc(seconds: float, pattern: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime(pattern)
