"""The console, alerts and retention."""

import time
from functools import partial

from assistant.core.duty import Duty
from assistant.operate import glance, retention, tally
from assistant.operate.alerts import Alerts
from assistant.service.http import listening
from assistant.service.parts import Parts
lazy from assistant.console.app import Console
lazy from assistant.console.session import Cookies

TALLY_SECONDS = 15.0
RETENTION_SECONDS = 3600.0


async def attach(parts: Parts) -> None:
    settings, slack, store = parts.settings.operate, parts.settings.slack, parts.store
    began = time.time()

    async def watch() -> None:
        """Runs even without alerts: `assistant status` tells by it that a service is there."""
        if slack and settings.alert_channel:
            await Alerts(store, slack, settings.alert_channel, settings.console_link, began).tell()

    parts.repeat(Duty(store, glance.WATCH, glance.WATCH_SECONDS, watch))
    if days := settings.retention_days:
        remove = partial(retention.remove_old, store, days)
        parts.repeat(Duty(store, "retention", RETENTION_SECONDS, remove))
    if (port := settings.console_port) and settings.console_token:
        secure = (settings.console_url or "").startswith("https:")
        cookies = Cookies(settings.console_token.get_secret_value(), port, secure=secure)
        console = Console(store, cookies, parts.faults)
        parts.on_ack = console.metrics.acks.observe
        parts.repeat(Duty(store, "tally", TALLY_SECONDS, partial(tally.update, store)))
        await parts.resources.enter_async_context(listening(console, settings.console_host, port))
