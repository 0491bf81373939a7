"""GitHub's REST API. Reads raise `Failed`; a write gives its outcome and is never repeated."""

import time
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx

from assistant.core.effects import Effect, Failed, NotSent, Outcome, Policy, Refused, unwrap
from assistant.github import outcomes
from assistant.settings.github import GitHubSettings
lazy from assistant.github.app import App

READ = Effect("github.read", Policy.READ, 60, outcomes.classify)
WRITE = Effect("github.write", Policy.ONCE, 60, outcomes.classify)
HEADERS = {
    "Accept": "application/vnd.github+json",
    "X-GitHub-Api-Version": "2022-11-28",  # Enterprise Server may lack a newer one
    "User-Agent": "durable-assistant",
}
TOKEN_SECONDS = 50 * 60  # an installation's token lasts an hour


@dataclass(frozen=True)
class Page:
    data: Any  # None if it is as it was at the given ETag
    etag: str | None
    links: Mapping[str, str]  # by relation, such as "next" and "last"
    limit: int | None = None  # the requests allowed in an hour


class GitHub:
    """`repo` is "owner/name", and a `path` lies under it: `get("acme/shop", "pulls/7")`."""

    def __init__(self, http: httpx.AsyncClient, token: str | None, app: App | None) -> None:
        self._http = http
        self._token = token
        self._app = app
        self._installations: dict[str, tuple[str, float]] = {}
        self._limits_in_a_row = 0
        self._ourselves: Mapping[str, object] | None = None

    async def get(self, repo: str, path: str, **query: str | int) -> Any:
        return (await self.page(repo, path, None, **query)).data

    async def page(self, repo: str, path: str, etag: str | None = None, **query: str | int) -> Page:
        return await self._read(repo, _under(repo, path), etag, query)

    async def follow(self, repo: str, link: str) -> Page:
        """The page behind one of `Page.links`. The token goes to no other host."""
        url, home = httpx.URL(link), self._http.base_url
        if (url.scheme, url.netloc) != (home.scheme, home.netloc):
            raise Failed(Refused("link_to_another_host"))
        return await self._read(repo, link)

    async def pages(
        self, repo: str, path: str, etag: str | None = None, limit: int = 100, **query: str | int
    ) -> AsyncIterator[Page]:
        """Pages of 100 items. `etag` is for the first; after `limit` pages it fails."""
        page = await self.page(repo, path, etag, per_page=100, **query)
        yield page
        while page.data is not None and "next" in page.links:
            if not (limit := limit - 1):
                raise Failed(Refused(outcomes.TOO_MANY_PAGES))
            page = await self.follow(repo, page.links["next"])
            yield page

    async def create(self, repo: str, path: str, body: Mapping[str, object]) -> Outcome[str]:
        """Gives the new thing's id."""

        async def call() -> str:
            response = await self._as_member(repo, "POST", _under(repo, path), json=body)
            return str(response.json()["id"])

        return await WRITE.perform(call)

    async def is_us(self, user: Mapping[str, object] | None) -> bool:
        """Whether that is the account that our posts come from."""
        if self._ourselves is None:
            self._ourselves = unwrap(await READ.perform(self._who_we_are))
        return user is not None and self._ourselves.items() <= user.items()

    async def _who_we_are(self) -> Mapping[str, object]:
        if self._app:
            slug = (await self._send("GET", "app", self._app.jwt())).json()["slug"]
            return {"login": f"{slug}[bot]"}  # no person's name can have brackets
        try:
            return {"id": (await self._send("GET", "user", self._token)).json()["id"]}
        except Failed as error:
            if error.failure != Refused(outcomes.FORBIDDEN):
                raise
            return {"type": "Bot"}  # all that a workflow's token can know of itself

    async def _read(
        self, repo: str, url: str, etag: str | None = None, query: object = None
    ) -> Page:
        async def call() -> Page:
            headers = {"If-None-Match": etag} if etag else {}
            response = await self._as_member(repo, "GET", url, headers, params=query or None)
            hourly = response.headers.get("x-ratelimit-limit", "")
            limit = int(hourly) if hourly.isdecimal() else None
            if response.status_code == 304:
                return Page(None, etag, {}, limit)
            links = {str(relation): link["url"] for relation, link in response.links.items()}
            return Page(response.json(), response.headers.get("etag"), links, limit)

        return unwrap(await READ.perform(call))

    async def _as_member(
        self, repo: str, method: str, url: str, headers: Mapping[str, str] = {}, **options: Any
    ) -> httpx.Response:
        send = partial(self._send, method, url)
        token = await self._token_for(repo)
        try:
            return await send(token, headers, **options)
        except Failed as error:
            if not self._app or error.failure.reason != outcomes.BAD_CREDENTIALS:
                raise
        self._installations.pop(repo, None)
        return await send(await self._token_for(repo), headers, **options)  # a 401 did nothing

    async def _token_for(self, repo: str) -> str | None:
        if not self._app:
            return self._token
        token, expires = self._installations.get(repo, ("", 0))
        if time.time() >= expires:
            # A read, so that a failure here never makes the post that needs it look ambiguous.
            token = unwrap(await READ.perform(partial(self._sign_in, self._app.jwt(), repo)))
            self._installations[repo] = token, time.time() + TOKEN_SECONDS
        return token

    async def _sign_in(self, jwt: str, repo: str) -> str:
        installation = (await self._send("GET", _under(repo, "installation"), jwt)).json()["id"]
        url = f"app/installations/{installation}/access_tokens"
        narrowed = {"repositories": [repo.partition("/")[2]]}
        return str((await self._send("POST", url, jwt, json=narrowed)).json()["token"])

    async def _send(
        self,
        method: str,
        url: str,
        token: str | None,
        headers: Mapping[str, str] = {},
        **options: Any,
    ) -> httpx.Response:
        headers = {**headers, "Authorization": f"Bearer {token}"} if token else headers
        response = await self._http.request(method, url, headers=headers, **options)
        failure = outcomes.failure_of(response, self._limits_in_a_row)
        limited = isinstance(failure, NotSent) and failure.reason == outcomes.RATE_LIMITED
        self._limits_in_a_row = self._limits_in_a_row + 1 if limited else 0
        if failure:
            raise Failed(failure)
        return response


async def unless_refused[T](read: Awaitable[T]) -> T | None:
    """None for a "no" from GitHub. A read that could not be made still raises."""
    try:
        return await read
    except Failed as error:
        if isinstance(error.failure, Refused):
            return None
        raise


def _under(repo: str, path: str) -> str:
    return f"repos/{repo}/{path}".rstrip("/")


@asynccontextmanager
async def open_github(settings: GitHubSettings) -> AsyncIterator[GitHub]:
    """Uses the App if there is one, else the token, else nothing: enough for public reads."""
    app = None
    if settings.github_app_id and settings.github_app_key:
        app = App(settings.github_app_id, settings.github_app_key.get_secret_value())
    token = settings.github_token.get_secret_value() if settings.github_token else None
    # GitHub itself ends a request after 10 s, so the library's 5 s would cut good ones short.
    async with httpx.AsyncClient(base_url=settings.github_url, headers=HEADERS, timeout=30) as http:
        yield GitHub(http, token, app)
