"""Asks Slack whose tokens we hold."""

import asyncio

from assistant.core.effects import Done, NotSent, Refused
from assistant.errors import Problem
from assistant.slack.api import OPEN_SOCKET, WHO_AM_I, Api
from assistant.slack.bot import Bot

APP_TOKEN_FIX = (
    "Under Basic Information > App-Level Tokens, make a token (xapp-…) with the scope"
    " connections:write, and switch Socket Mode on."
)


async def identify(api: Api, tries: int = 3) -> Bot:
    match await api.call(WHO_AM_I):
        case Done({"team_id": str(team), "user_id": str(user)} as me):
            site = me.get("url") or "https://slack.com/"
            names = (me.get("team") or team, me.get("user") or user)
            return Bot(team, me.get("bot_id") or user, user, site, *names)
        case Done():
            raise Problem("SLACK_API_URL does not answer as Slack does. Correct it, or unset it.")
        case NotSent(_, wait) if tries > 1:
            await asyncio.sleep(min(wait or 0.5, 5))
            return await identify(api, tries - 1)
        case NotSent(reason):
            raise Problem(
                f"Slack can't be reached ({reason}). Check the network and SLACK_API_URL."
            )
        case failure:
            raise Problem(
                f"Slack refused SLACK_BOT_TOKEN ({failure.reason}). Copy the Bot User OAuth Token"
                " (xoxb-…) from the app's OAuth & Permissions page."
            )


async def check_app_token(api: Api) -> None:
    """Any failure but a refusal is left to the connection, which keeps trying."""
    if isinstance(outcome := await api.call(OPEN_SOCKET), Refused):
        raise Problem(f"Slack refused SLACK_APP_TOKEN ({outcome.reason}). {APP_TOKEN_FIX}")
