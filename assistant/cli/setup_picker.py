"""Lets the operator pick people and channels by name."""

import difflib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import click

from assistant.cli.output import plain
from assistant.errors import Problem
from assistant.slack.api import CHANNELS, PEOPLE, Api
from assistant.slack.gate import SHARED

MAX_SHOWN = 20


@dataclass(frozen=True)
class Choice:
    id: str
    label: str
    names: tuple[str, ...]


async def people(api: Api) -> list[Choice]:
    return [
        Choice(
            one["id"],
            f"{one.get('real_name') or one['name']} (@{one['name']})",
            (
                one.get("real_name") or "",
                one.get("profile", {}).get("display_name") or "",
                one["name"],
            ),
        )
        async for one in api.each(PEOPLE, "members")
        if not (one.get("deleted") or one.get("is_bot") or one["id"] == "USLACKBOT")
    ]


async def channels(api: Api, *, public: bool) -> list[Choice]:
    """Slack lists a private channel only once the bot is in it."""
    types = "private_channel,public_channel" if public else "private_channel"
    return [
        Choice(one["id"], f"#{one['name']}", (one["name"],))
        async for one in api.each(CHANNELS, "channels", types=types, exclude_archived="true")
        if not any(one.get(flag) for flag in SHARED)
    ]


def show(choices: Sequence[Choice]) -> None:
    more = f", and {len(choices) - MAX_SHOWN:,} more" if len(choices) > MAX_SHOWN else ""
    click.echo(plain(f"  {', '.join(one.label for one in choices[:MAX_SHOWN]) or 'none'}{more}"))


def pick(typed: str, choices: Sequence[Choice]) -> list[Choice]:
    """Raises Problem unless each name between the commas means exactly one choice."""
    if not (names := [name.strip() for name in typed.split(",") if name.strip()]):
        raise Problem("Type at least one name.")
    return list(dict.fromkeys(_one(name, choices) for name in names))


def _one(name: str, choices: Sequence[Choice]) -> Choice:
    wanted = _folded(name)
    if name.startswith(("@", "#")):  # a handle or a channel's name, which are unique
        choices = [one for one in choices if one.id.startswith(("U", "W")) == (name[0] == "@")]
        exact = [one for one in choices if wanted == _folded(one.names[-1])]
    else:
        exact = [one for one in choices if name == one.id or wanted in map(_folded, one.names)]
    # Whole words only: this grants access, so a slip must not pick somebody else.
    by_word = [one for one in choices if wanted in _folded(one.names[0]).split()]
    match exact + (
        [] if name.startswith("@") and exact else [o for o in by_word if o not in exact]
    ):
        case [only]:
            return only
        case []:
            spelled = {_folded(each): one.label for one in choices for each in one.names}
            close = dict.fromkeys(
                spelled[key] for key in difflib.get_close_matches(wanted, spelled)
            )
            hint = f" Did you mean {' or '.join(close)}?" if close else ""
            raise Problem(f"Nothing is called “{name}”.{hint}")
        case several:
            labels = ", ".join(one.label for one in several[:MAX_SHOWN])
            raise Problem(f"“{name}” could be {labels}. Type the @handle or the #name.")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().lstrip("@#")
