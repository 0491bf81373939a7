"""One JSON object a line, with the job's id and without anybody's words."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

current_job: ContextVar[int | None] = ContextVar("current_job", default=None)

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.startswith("assistant")
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            # Libraries put bodies and tokens into their messages, so only their place is kept.
            "event": record.getMessage() if ours else f"{record.module}:{record.lineno}",
        }
        if job := current_job.get():
            line["job"] = job
        if ours:
            line |= {name: value for name, value in vars(record).items() if name not in _STANDARD}
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message may quote a question or a secret; its frames can't.
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["frames"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(line, default=str)


def log_to_stderr(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("assistant").setLevel(level.upper())
