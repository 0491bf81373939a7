"""What `assistant doctor` finds in Slack. It only reads."""

import time
from collections.abc import AsyncIterator
from email.utils import parsedate_to_datetime

from assistant.core.checks import Check
from assistant.core.effects import Done, Refused
from assistant.errors import Problem
from assistant.settings.slack import SlackSettings
from assistant.slack import gate
from assistant.slack.api import CHANNEL, OPEN_SOCKET, PERSON, Api, open_api
from assistant.slack.bot import Bot
from assistant.slack.identity import APP_TOKEN_FIX, identify
from assistant.slack.manifest import App

MAX_SKEW = 120  # Slack's signatures hold for 300 s, and catch-up allows for as much
INVITE = "Check the id, and type `/invite @{bot}` in the channel."
PUBLIC = (
    "Make the channel private, or set ASSISTANT_PUBLIC_CHANNELS=true and give the app the scopes"
    " from `assistant manifest`."
)
CHANNEL_FAULTS = {
    "channel_shared": ("is shared", "It never answers there. Take it off the list."),
    "channel_archived": ("is archived", "Unarchive it, or take it off the list."),
    "channel_public": ("is public", PUBLIC),
    "missing_scope": ("can't be read with the app's scopes, so it may be public", PUBLIC),
    "not_in_channel": ("doesn't have the bot in it", INVITE),
    "channel_not_found": ("doesn't exist, or doesn't have the bot in it", INVITE),
}


async def check_slack(settings: SlackSettings, app: App, alerts: str) -> AsyncIterator[Check]:
    app_token = settings.app_token.get_secret_value() if settings.app_token else None
    async with open_api(settings.bot_token.get_secret_value(), settings.api_url) as api:
        try:
            bot = await identify(api, tries=1)
        except Problem as problem:
            yield Check("Bot token", "does not work", str(problem))
            return
        yield Check("Bot token", f"@{bot.name} in {bot.workspace}")
        yield _scopes(api.headers.get("x-oauth-scopes"), app)
        yield _clock(api.headers.get("date"))
        yield await events(settings.api_url, app_token)
        for channel in settings.allowed_channels:
            yield await _channel(api, bot, settings, "Channel", channel)
        for person in settings.allowed_users:
            yield await _person(api, "Person", person)
        if alerts.startswith(("U", "W")):
            yield await _person(api, "Alerts", alerts)
        elif alerts.startswith(("C", "G")):
            yield await _channel(api, bot, settings, "Alerts", alerts)


async def events(api_url: str, app_token: str | None) -> Check:
    if not app_token:
        return Check("Events", "over HTTP; only a real event can prove the signing secret")
    async with open_api(app_token, api_url) as api:
        outcome = await api.call(OPEN_SOCKET)  # gives an address, which is never dialled
    if isinstance(outcome, Done):
        return Check("Events", "by Socket Mode")
    return Check("Events", f"SLACK_APP_TOKEN does not work ({outcome.reason})", APP_TOKEN_FIX)


def _scopes(header: str | None, app: App) -> Check:
    if header is None:
        fix = "Compare the app's scopes with `assistant manifest`."
        return Check("Scopes", "Slack did not list them", fix, serious=False)
    granted = header.replace(",", " ").split()
    if missing := [scope for scope in app.scopes if scope not in granted]:
        fix = "Paste the output of `assistant manifest` into App Manifest, then reinstall the app."
        return Check("Scopes", f"missing {', '.join(missing)}", fix)
    return Check("Scopes", f"all {len(app.scopes)} are granted")


def _clock(date: str | None) -> Check:
    fix = "Keep this machine's clock in step, as with `timedatectl set-ntp true`."
    if not date:
        return Check("Clock", "Slack gave no time to compare with", fix, serious=False)
    skew = abs(time.time() - parsedate_to_datetime(date).timestamp())
    if skew > MAX_SKEW:
        return Check("Clock", f"{skew:,.0f} s away from Slack's", fix)
    return Check("Clock", f"within {skew + 1:.0f} s of Slack's")


async def _channel(
    api: Api, bot: Bot, settings: SlackSettings, subject: str, channel: str
) -> Check:
    outcome = await api.call(CHANNEL, channel=channel)
    if isinstance(outcome, Done):
        state = outcome.value.get("channel") or {}
        channel, reason = f"#{state.get('name')} ({channel})", gate.unfit(settings, state)
    else:
        reason = outcome.reason
    if not reason:
        return Check(subject, channel)
    fault, fix = CHANNEL_FAULTS.get(reason, (f"can't be checked ({reason})", "Try again."))
    return Check(subject, f"{channel} {fault}", fix.format(bot=bot.name))


async def _person(api: Api, subject: str, person: str) -> Check:
    match await api.call(PERSON, user=person):
        case Done({"user": {"deleted": True} | {"is_bot": True}}) | Refused("user_not_found"):
            fix = "Correct the id or remove it. `assistant init` finds people by name."
            return Check(subject, f"{person} is no active person in this workspace", fix)
        case Done(found):
            return Check(subject, f"{found.get('user', {}).get('real_name', '')} ({person})")
        case failure:
            detail = f"{person} can't be checked ({failure.reason})"
            return Check(subject, detail, "Mend the scopes, or try again.", serious=False)
