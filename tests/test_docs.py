import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import assistant
from assistant.core.effects import Effect

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_page_of_guarantees_gives_every_outside_call_its_policy():
    page = (ROOT / "docs" / "guarantees.md").read_text()
    listed = {
        (name, policy)
        for policy, cell in re.findall(r"^\| `(\w+)` \|(.*)", page, re.MULTILINE)
        for name in re.findall(r"`([\w.]+)`", cell)
    }
    names = (module.name for module in pkgutil.walk_packages(assistant.__path__, "assistant."))
    modules = [importlib.import_module(name) for name in names if not name.endswith("__main__")]
    effects = {v for module in modules for v in vars(module).values() if isinstance(v, Effect)}
    assert len(effects) > 20
    assert {(effect.name, effect.policy) for effect in effects} - listed == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
