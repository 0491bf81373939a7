"""Downloads attached files. The token goes only to Slack's own file host."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from aiohttp import ClientResponse
from pydantic import ValidationError
from yarl import URL

from assistant.core.effects import Done, Effect, Failed, NotSent, Policy, Refused, unwrap
from assistant.core.transcript import Attachment
from assistant.slack.api import FILE, Api
from assistant.slack.posts import File
from assistant.slack.reading import file_contents
from assistant.slack.reading.file_contents import Unreadable

MAX_FILES = 5
MAX_BYTES = 10 * 1024 * 1024
MAX_TOKENS = 100_000  # for all the files of one question
MAX_HOPS = 4
FILE_HOST = URL("https://files.slack.com")
DOWNLOAD = Effect("files.download", Policy.READ, 15)


@dataclass
class Contents:
    texts: list[tuple[str, str]] = field(default_factory=list)  # by name
    attachments: list[Attachment] = field(default_factory=list)
    unread: list[tuple[str, str]] = field(default_factory=list)  # with the reason


async def read(api: Api, files: Sequence[File]) -> Contents:
    """Whatever it gives to the model has been checked, so no file can break a later turn."""
    contents, tokens = Contents(), 0
    for number, file in enumerate(files):
        try:
            if number >= MAX_FILES:
                raise Unreadable(f"only {MAX_FILES} files are read for one question")
            file = await _described(api, file)
            content = await file_contents.convert(file, await _download(api, file))
            if (total := tokens + file_contents.tokens(content)) > MAX_TOKENS:
                raise Unreadable("the files are too long together")
        except (Unreadable, Failed) as error:
            contents.unread.append((file.label, str(error)))
            continue
        tokens = total
        if isinstance(content, str):
            contents.texts.append((file.label, content))
        else:
            contents.attachments.append(content)
    return contents


async def _described(api: Api, file: File) -> File:
    if file.file_access == "check_file_info":
        try:
            return File.model_validate(unwrap(await api.call(FILE, file=file.id)).get("file"))
        except ValidationError:
            raise Unreadable("Slack doesn't describe it") from None
    return file


async def _download(api: Api, file: File) -> bytes:
    if file.is_external or not file.url_private:
        raise Unreadable("it is not stored in Slack")
    if not file_contents.kind_of(file):
        raise Unreadable("only text, CSV, images and PDFs are read")
    if (file.size or 0) > MAX_BYTES:
        raise Failed(_TOO_LARGE)
    outcome = await DOWNLOAD.perform(lambda: _fetch(api, file))
    if isinstance(outcome, Done):
        return outcome.value
    raise Unreadable(outcome.reason if isinstance(outcome, Refused) else "the download failed")


_TOO_LARGE = Refused(f"it is larger than {MAX_BYTES // 2**20} MB")


async def _fetch(api: Api, file: File) -> bytes:
    url = URL(file.url_private)
    trusted = {_origin(FILE_HOST), _origin(URL(api.client.base_url))}
    for _ in range(MAX_HOPS):
        if _origin(url) not in trusted:
            raise Failed(Refused("it is not stored in Slack"))
        async with api.session.get(
            url,
            headers={"Authorization": f"Bearer {api.client.token}"},
            allow_redirects=False,
            proxy=api.client.proxy,
        ) as response:
            if not (300 <= response.status < 400 and "Location" in response.headers):
                return await _body(response, file)
            url = url.join(URL(response.headers["Location"]))
    raise Failed(NotSent("too many redirects"))


async def _body(response: ClientResponse, file: File) -> bytes:
    if response.status != 200:
        raise Failed(NotSent(f"HTTP {response.status}"))
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > MAX_BYTES:
            raise Failed(_TOO_LARGE)
    is_the_file = file.mimetype == "text/html" and len(body) == file.size
    if response.content_type == "text/html" and not is_the_file:
        raise Failed(Refused("Slack gave its sign-in page; the app may lack files:read"))
    return bytes(body)


def _origin(url: URL) -> tuple[str, str | None, int | None]:
    return url.scheme, url.host, url.port
