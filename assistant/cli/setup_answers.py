"""What `assistant init` has been told, and the .env file that it goes into."""

import os
import re
import tempfile
from pathlib import Path

import click
from dotenv.parser import parse_stream

from assistant.errors import Problem
from assistant.settings import environment

ENV_FILE = Path(".env")
# They decide what `init` talked to, so the service must have them too.
PLACES = ("SLACK_API_URL", "ANTHROPIC_BASE_URL", "GITHUB_API_URL", "ASSISTANT_DATA_DIR")


class Answers:
    """The present settings are the defaults, and lines that nobody asks about stay as they are."""

    def __init__(self) -> None:
        self._before = environment()
        self.changes = {name: self._before[name] for name in PLACES if name in self._before}

    @property
    def env(self) -> dict[str, str]:
        return {name: value for name, value in {**self._before, **self.changes}.items() if value}

    def ask(self, name: str, question: str) -> str:
        answer: str = click.prompt(question, default=self.env.get(name))
        self.changes[name] = answer.strip()
        return self.changes[name]

    def ask_secret(self, name: str, question: str) -> str:
        known = self.env.get(name)
        hint = " [Enter keeps the present one]" if known else ""
        while True:
            typed = click.prompt(question + hint, known, hide_input=True, show_default=False)
            if re.fullmatch(r"[!-~]+", secret := str(typed).strip().strip("'\"")):
                self.changes[name] = secret
                return secret
            click.echo("That has a space or a character that no token has. Copy it again.")

    def ask_switch(self, name: str, question: str) -> bool:
        was_on = self.env.get(name, "").lower() in ("1", "true", "yes", "on")
        self.changes[name] = "true" if (on := click.confirm(question, was_on)) else ""
        return on

    def save(self) -> None:
        """Replaces the file at once, with one that only its owner was ever able to read."""
        try:
            kept = []
            if ENV_FILE.exists():
                with ENV_FILE.open(encoding="utf-8-sig") as old:
                    kept = [
                        b.original.string for b in parse_stream(old) if b.key not in self.changes
                    ]
            new = [f"{name}={_quoted(value)}" for name, value in self.changes.items() if value]
            handle, path = tempfile.mkstemp(prefix=".env.", dir=ENV_FILE.resolve().parent)
            with os.fdopen(handle, "w") as file:
                print("\n".join(["".join(kept).rstrip(), *new]).lstrip(), file=file)
            Path(path).replace(ENV_FILE.resolve())
        except OSError as error:
            raise Problem(f"Can't write {ENV_FILE.absolute()}: {error.strerror}.") from None

    def overridden(self) -> list[str]:
        """The answers that a variable of this shell would win over."""
        given = {name: os.environ.get(name, "").strip() for name in self.changes}
        return [name for name, value in given.items() if value and value != self.changes[name]]


def _quoted(value: str) -> str:
    if re.fullmatch(r"[\w@%+=:,./-]+", value):
        return value  # Docker's --env-file would keep the quotes
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
