from pathlib import Path

import pytest

from assistant.settings import reference

PROJECT = Path(__file__).parents[2]


@pytest.mark.parametrize("path", reference.FILES)
def test_the_reference_is_equal_to_the_code(path):
    stored = (PROJECT / path).read_text(encoding="utf-8")
    assert stored == reference.FILES[path](), "Run `python -m assistant.settings.reference`."


def test_every_setting_says_what_it_is_for():
    fields = {name: f for section in reference.sections().values() for name, f in section.items()}
    assert {"SLACK_BOT_TOKEN", "GITHUB_WEBHOOK_SECRET", "ASSISTANT_DESK_TOKEN"} <= set(fields)
    assert [name for name, field in fields.items() if not field.description] == []
