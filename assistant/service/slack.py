"""Slack."""

from contextlib import aclosing
from dataclasses import replace

from assistant.core.colleague import Colleague
from assistant.service.parts import Parts
from assistant.settings.slack import SlackSettings
from assistant.slack.api import open_api
from assistant.slack.channels import tailored
from assistant.slack.errands import Errands
from assistant.slack.explanations import Explanations
from assistant.slack.gate import Gate
from assistant.slack.handler import Questions
from assistant.slack.identity import check_app_token, identify
from assistant.slack.intake.catch_up import CatchUp
from assistant.slack.intake.events import Intake
from assistant.slack.intake.restored import Restored
from assistant.slack.intake.socket_mode import SocketMode
from assistant.slack.intake.triage import Triage
from assistant.slack.progress import Progress
from assistant.slack.reading.reader import Reader
from assistant.slack.sender import Sender
from assistant.store import facts
lazy from assistant.slack.intake import webhook


async def attach(parts: Parts, settings: SlackSettings, colleague: Colleague) -> None:
    store, enter = parts.store, parts.resources.enter_async_context
    colleague = replace(colleague, agent=tailored(colleague.agent, settings.channels()))
    api = await enter(open_api(settings.bot_token.get_secret_value(), settings.api_url))
    bot = await identify(api)
    errands = await enter(aclosing(Errands()))
    explanations = Explanations(api, errands)
    gate = Gate(api, bot, settings, colleague.access)
    restored_at = await store.read(facts.get, facts.RESTORED_AT)
    restored = Restored(api, bot, settings, float(restored_at or 0))
    triage = Triage(store, bot, settings, colleague, restored)
    catch_up = CatchUp(api, gate, triage)
    await catch_up.prepare()
    reader = Reader(api, bot, lambda: catch_up.listening_since)
    progress = Progress(store, api)
    await enter(progress.running())

    questions = Questions(
        bot, colleague, parts.model, gate, reader, progress, restored, explanations
    )
    parts.work(questions, parts.settings.process.concurrency)
    parts.deliver(Sender(api, bot, gate), parts.settings.process.concurrency)
    parts.repeat(catch_up.duty)
    parts.checks["slack_token"] = lambda: api.token_works

    intake = Intake(
        api,
        triage,
        explanations,
        on_overtaken=lambda post: errands.start(catch_up.after(post)),
        on_ack=lambda seconds: parts.on_ack(seconds),
    )
    if settings.app_token:
        app_api = await enter(open_api(settings.app_token.get_secret_value(), settings.api_url))
        await check_app_token(app_api)
        socket = SocketMode(app_api, intake.receive, catch_up.after_gap)
        parts.intakes.append(socket.open())
        parts.checks["slack_socket"] = lambda: socket.connected
    elif secret := settings.signing_secret:
        parts.routes.append(webhook.route(api, secret.get_secret_value(), intake.receive))
        await catch_up.after_gap()
