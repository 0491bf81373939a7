import os
import re
import shutil

import httpx
import pytest

from assistant.sandbox.serving import HOST, free_port

TOKEN = "a-token-for-the-tests"


@pytest.fixture
async def console(service):
    """The URL of a running service's console."""
    port = free_port()
    await service.start(ASSISTANT_CONSOLE_PORT=str(port), ASSISTANT_CONSOLE_TOKEN=TOKEN)
    return f"http://{HOST}:{port}"


class Operator(httpx.AsyncClient):
    async def sign_in(self, name, token=TOKEN, **more):
        page = await self.post("/login", data={"operator": name, "token": token, **more})
        self.csrf = "".join(re.findall(r'name="csrf" value="(.+?)"', page.text)[:1])
        return page

    async def decide(self, what):
        return await self.post(f"/decide/{what}", data={"csrf": self.csrf, "next": "/"})


@pytest.fixture
async def visitor(console):
    """Makes HTTP clients that have not signed in."""
    clients = []

    def new():
        clients.append(
            Operator(base_url=console, follow_redirects=True, trust_env=False, verify=False)
        )
        return clients[-1]

    yield new
    for client in clients:
        await client.aclose()


@pytest.fixture
async def mina(visitor):
    client = visitor()
    await client.sign_in("Mina")
    return client


@pytest.fixture
async def page():
    """Real Chromium. A script error or a breach of the content policy fails the test."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing = "Chromium is not installed (on Debian: apt-get install chromium)"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        page = await browser.new_page(permissions=["clipboard-read", "clipboard-write"])
        errors = []
        page.on("pageerror", errors.append)
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        yield page
        await browser.close()
    assert errors == []
