import pkgutil
from importlib import import_module
from pathlib import Path

import pytest

from assistant import settings
from assistant.settings import reference
from assistant.settings.group import Group

PROJECT = Path(__file__).parents[2]


@pytest.mark.parametrize("path", reference.FILES)
def test_the_reference_is_equal_to_the_code(path):
    stored = (PROJECT / path).read_text()
    assert stored == reference.FILES[path](), "Run `python -m assistant.settings.reference`."


def test_every_setting_says_what_it_is_for():
    fields = {name: f for section in reference.sections().values() for name, f in section.items()}
    assert {"SLACK_BOT_TOKEN", "GITHUB_WEBHOOK_SECRET", "ASSISTANT_DESK_TOKEN"} <= set(fields)
    assert [name for name, field in fields.items() if not field.description] == []


def test_no_variable_in_the_code_is_missing_from_the_reference():
    documented = {name for section in reference.sections().values() for name in section}
    declared = {
        field.alias
        for module in pkgutil.iter_modules(settings.__path__)
        for group in vars(import_module(f"assistant.settings.{module.name}")).values()
        if isinstance(group, type) and issubclass(group, Group)
        for field in group.model_fields.values()
    }
    assert declared == documented
