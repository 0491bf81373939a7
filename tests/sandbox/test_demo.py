"""`assistant demo` as a newcomer meets it."""

import asyncio
import os
import re
import shutil
import signal
import sys
from contextlib import asynccontextmanager

import aiohttp
import psutil
import pytest

from assistant.sandbox import API_KEY, until


@asynccontextmanager
async def running_demo(folder, **environment):
    (folder / "tmp").mkdir()
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "assistant", "demo"),
        env=os.environ | {"TMPDIR": str(folder / "tmp")} | environment,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        (url,) = re.findall(r"http://\S+", (await process.stdout.readline()).decode())
        yield process, url
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()


@pytest.fixture
async def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No chromium is on the PATH.")
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        yield await browser.new_page(viewport={"width": 1400, "height": 900})
        await browser.close()


@pytest.mark.slow
async def test_a_newcomer_sees_unknown_arise_settles_it_and_reads_a_review(page, tmp_path):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    replies = page.locator("#thread .from-bot")
    async with running_demo(tmp_path) as (_, url):
        await page.goto(url)
        await page.get_by_role("switch", name="Kill the service mid-post").click()
        await page.get_by_role("switch", checked=True).wait_for()
        await page.get_by_label("Message #support").fill("<b>Why</b> is REQ-137 urgent?")
        await page.keyboard.press("Enter")
        await page.get_by_text("Did this reply arrive?").wait_for()
        assert "<b>Why</b>" in await page.locator("#channel").inner_text()
        assert await replies.count() == 0

        await page.get_by_role("button", name="Send again").click()
        assert "Nobody can sign in with SSO" in await replies.inner_text()
        await page.get_by_text("Did this reply arrive?").wait_for(state="detached")

        await page.get_by_role("link", name="Pull request review").click()
        await page.locator("#review").get_by_text("static review").wait_for()

        async with page.expect_popup() as console:
            await page.get_by_role("button", name="Open the console").click()
        await (await console.value).wait_for_url(re.compile(r":\d+/$"))
        assert not errors


async def test_the_demo_takes_only_the_model_from_its_user_and_leaves_nothing(sandbox, tmp_path):
    own = {"ASSISTANT_DATA_DIR": str(tmp_path / "mine"), "SLACK_API_URL": sandbox.slack.url}
    (tmp_path / ".env").write_text(f"ASSISTANT_BACKEND_URL={sandbox.slack.url}\n")
    model = {"ANTHROPIC_API_KEY": API_KEY, "ANTHROPIC_BASE_URL": sandbox.model.url}
    async with (
        running_demo(tmp_path, **own, **model) as (demo, url),
        aiohttp.ClientSession(url) as client,
    ):
        question = {"text": "@Assistant hello"}
        for headers in ({}, {"origin": "https://example.com"}):
            assert (await client.post("/say", data=question, headers=headers)).status == 403
        assert (await client.get("/", headers={"host": "example.com"})).status == 403
        assert "Scripted model" not in await (await client.get("/")).text()
        assert (await client.post("/say", data=question, headers={"origin": url})).ok
        await until(lambda: sandbox.model.requests)

        children = psutil.Process(demo.pid).children()
        demo.send_signal(signal.SIGINT)
        assert await demo.wait() == 0
    assert children and not any(child.is_running() for child in children)
    assert not sandbox.slack.calls
    assert {path.name for path in tmp_path.rglob("*")} == {".env", "tmp"}
