"""Slack."""

from assistant.core.colleague import Colleague
from assistant.service.parts import Parts
from assistant.settings.slack import SlackSettings
from assistant.slack import webhook
from assistant.slack.api import open_api
from assistant.slack.gate import Gate
from assistant.slack.handler import Questions
from assistant.slack.identity import identify
from assistant.slack.intake import Intake
from assistant.slack.sender import Sender


async def attach(parts: Parts, settings: SlackSettings, colleague: Colleague) -> None:
    enter, concurrency = parts.resources.enter_async_context, parts.settings.process.concurrency
    api = await enter(open_api(settings.bot_token.get_secret_value(), settings.api_url))
    bot = await identify(api)
    gate = Gate(api, bot, settings, colleague.access)
    intake = Intake(parts.store, bot, settings)
    parts.work(Questions(bot, gate, colleague, parts.model), concurrency)
    parts.deliver(Sender(api, bot, gate), concurrency)
    parts.checks["slack_token"] = lambda: api.token_works
    if secret := settings.signing_secret:
        parts.routes.append(webhook.route(api, secret.get_secret_value(), intake.receive))
