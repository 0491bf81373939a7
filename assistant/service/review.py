"""The pull-request reviewer."""

from assistant.core.duty import Duty
from assistant.service.parts import Parts
from assistant.settings.review import ReviewSettings
lazy from assistant.github import webhook
lazy from assistant.github.client import open_github
lazy from assistant.github.sender import Sender
lazy from assistant.review import intake
lazy from assistant.review.handler import Reviewer


async def attach(parts: Parts, settings: ReviewSettings) -> None:
    store, repos, debounce = parts.store, settings.review_repos, settings.review_debounce_seconds
    github = await parts.resources.enter_async_context(open_github(settings))

    async def accept(event: webhook.Event) -> None:
        await store.write(intake.accept, event, debounce)

    parts.routes.append(webhook.route(settings.webhook_secret.get_secret_value(), repos, accept))
    parts.work(Reviewer(github, parts.model, settings, repos, debounce), concurrency=1)
    parts.deliver(Sender(github), concurrency=1)

    look = intake.CatchUp(store, github, repos, debounce)
    catch_up = Duty(store, "review catch-up", intake.CATCH_UP_SECONDS, look.run)
    await catch_up.request()
    parts.repeat(catch_up)
