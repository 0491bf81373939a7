"""The templates, and their filters. Every value is escaped: nothing is ever marked as safe."""

import json
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from assistant.core.text import clip, counted
from assistant.core.times import utc
from assistant.operate import wording

TONES = {
    "good": ("done", "answered", "completed"),
    "warn": ("unknown", "withheld", "undelivered", "refused", "stale", "incomplete"),
    "bad": ("failed", "halted"),
    "info": ("ready", "delivering", "open", "queued", "running"),
}
MEANINGS = {
    "ready": "It is waiting to be sent.",
    "delivering": "It is being sent.",
    "done": "It arrived.",
    "failed": "It was turned away, so it did not arrive.",
    "withheld": "The check before sending did not pass, so it was not sent.",
    "unknown": "It may or may not have arrived, so it will not be sent again by itself.",
    "dismissed": "It was left as it is.",
    "resent": "It was replaced by a new delivery.",
}


def choice(action: str) -> str:
    """A decision as its button names it."""
    return {"confirm": "it arrived", "resend": "send again"}.get(action, action)


def _utc(seconds: float, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    return utc(seconds, pattern)


_templates = Environment(
    loader=PackageLoader("assistant.console"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.tests["a"] = lambda value, name: type(value).__name__ == name
_templates.filters |= {
    "ago": wording.ago,
    "choice": choice,
    "clip": partial(clip, limit=4000),
    "counted": counted,
    "dollars": wording.dollars,
    "duration": wording.duration,
    "json": partial(json.dumps, ensure_ascii=False, indent=2),
    "meaning": MEANINGS.get,
    "number": "{:,}".format,
    "sentence": lambda text: text[:1].upper() + text[1:],
    "tone": lambda state: next((tone for tone in TONES if state in TONES[tone]), ""),
    "utc": _utc,
    "why": wording.why,
}


def render(template: str, /, **values: object) -> str:
    return _templates.get_template(f"{template}.html").render(values)
