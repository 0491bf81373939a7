from assistant.console import pages
from assistant.desk.builtin import drafts
from assistant.desk.builtin.importing import import_requests
from assistant.desk.request import Request
from tests.console.conftest import TOKEN
from tests.operate.scenes import column, lose_a_reply

MARKUP = '<img src=x id=intruder><b>굵게</b> {{ 7 * 7 }} "quoted" ' + "long" * 60


async def sign_in(page, url):
    await page.goto(url)
    await page.get_by_label("Your name").focus()
    await page.keyboard.type("Mina")
    await page.keyboard.press("Tab")
    await page.keyboard.type(TOKEN)
    async with page.expect_navigation():
        await page.keyboard.press("Enter")


async def press(page, label):
    """Reaches a button with Tab alone."""
    for _ in range(40):
        await page.keyboard.press("Tab")
        if await page.evaluate("document.activeElement.textContent") == label:
            async with page.expect_navigation():
                return await page.keyboard.press("Enter")
    raise AssertionError(f"Tab never reaches {label!r}")


async def test_an_unknown_delivery_is_settled_by_keyboard(sandbox, store, console, page):
    said, _ = await lose_a_reply(sandbox, store)
    await sign_in(page, console)
    card = await page.get_by_role("article", name="Delivery 1").inner_text()
    for words in ("Is anything urgent?", "Two are urgent.", "marker was not found"):
        assert words in card
    assert said.channel in await page.get_by_text("Open the thread").get_attribute("href")

    await press(page, "Look again")
    assert "is unknown" in await page.get_by_role("status").inner_text()
    await press(page, "Send again")
    assert "resend of 1" in await page.get_by_role("status").inner_text()
    assert (await said.reply()).markdown == "Two are urgent."
    assert await column(store, "SELECT DISTINCT operator FROM decisions") == ["Mina"]


async def test_text_stays_text_and_fits_a_phone_on_every_page(sandbox, store, console, page):
    await import_requests(store, [Request("R1", MARKUP, link="javascript:alert(1)")])
    for number, text in enumerate(("Dear Ada, sorry.", f"\nDear Ada,\n  {MARKUP}")):
        await store.write(drafts.save, str(number), "R1", text)
    await lose_a_reply(sandbox, store, MARKUP, MARKUP)
    await page.set_viewport_size({"width": 360, "height": 740})
    await sign_in(page, f"{console}/drafts/R1")

    await page.get_by_role("button", name="Copy").click()
    await page.get_by_role("button", name="Copied").wait_for()
    assert await page.evaluate("navigator.clipboard.readText()") == text
    assert await page.locator("del").all_inner_texts() != []

    for path in (*pages.SECTIONS, "/conversations/1", "/deliveries/1", "/drafts/R1"):
        await page.goto(console + path)
        assert await page.locator("#intruder, b, a[href^=javascript]").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360, path
        if path not in ("/reviews", "/charts", "/decisions"):
            assert "{{ 7 * 7 }}" in await page.locator("main").text_content(), path
