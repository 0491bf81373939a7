"""Made-up requests to a made-up invoicing product, dated back from today."""

import csv
import json
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path

SUGGESTIONS = (
    "Which requests are urgent?",
    "Draft a reply to REQ-130",
    "Why is REQ-137 urgent?",
    "How many requests are open?",
    "환불 요청 찾아줘",
    "help",
)
FOLLOW_UPS = ("Make it shorter", "Send it to the customer", "Which have waited longest?")


def write_samples(path: Path) -> int:
    """Write them as JSON Lines for `assistant desk import`, and say how many there are."""
    table = files(__package__).joinpath("requests.csv").read_text()
    rows = list(csv.DictReader(table.splitlines()))
    for row in rows:
        row["created_at"] = _ago(days=int(row.pop("days_old")), hours=3)
        row["updated_at"] = _ago(days=int(row.pop("days_idle")), hours=1)
        row["note"] = "Made-up sample"
        if resolution := row.pop("resolution"):
            row["body"] += f"\n\nResolution: {resolution}"
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return len(rows)


def _ago(**span: int) -> str:
    return (datetime.now(UTC) - timedelta(**span)).isoformat(timespec="seconds")
