from pathlib import Path

import pytest

from assistant.settings import SettingsError, environment
from assistant.settings.model import ModelSettings
from assistant.settings.store import StoreSettings


def test_an_env_file_is_read_as_people_save_it(monkeypatch):
    text = '\ufeffexport ASSISTANT_A = 1 # one\r\n\r\nASSISTANT_B="$x#y"\r\nASSISTANT_C=\r\n'
    Path(".env").write_text(text + "ASSISTANT_D=file\nASSISTANT_E=file")
    monkeypatch.setenv("ASSISTANT_D", "process")
    monkeypatch.setenv("ASSISTANT_E", " ")
    ours = {name[-1]: v for name, v in environment().items() if name.startswith("ASSISTANT_")}
    assert ours == {"A": "1", "B": "$x#y", "D": "process", "E": "file"}


@pytest.mark.parametrize("line", ["ASSISTANT_MAX_USD_PER_DAY: 5", 'SLACK_BOT_TOKEN="xoxb-5'])
def test_a_line_that_cannot_be_read_is_named_and_not_quoted(line):
    Path(".env").write_text(f"ASSISTANT_PORT=1\n\n\n{line}\nASSISTANT_HOST=x\n")
    with pytest.raises(SettingsError, match=r"\.env, line 4: write NAME=value") as error:
        environment()
    assert "5" not in str(error.value)


def test_a_folder_called_env_is_no_settings_file():
    before = environment()
    Path(".env").mkdir()
    assert environment() == before


def test_a_tilde_is_the_home_folder():
    assert StoreSettings.load({"ASSISTANT_DATA_DIR": "~/data"}).data_dir == Path.home() / "data"


@pytest.mark.parametrize(
    ("group", "name", "value"),
    [
        (ModelSettings, "ANTHROPIC_API_KEY", lambda loaded: loaded.api_key.get_secret_value()),
        (StoreSettings, "ASSISTANT_DATABASE_URL", lambda loaded: loaded.url),
    ],
)
def test_a_secret_can_come_from_a_file_that_is_there_and_not_empty(group, name, value):
    env = {f"{name}_FILE": "secret"}
    with pytest.raises(SettingsError, match=f"{name}_FILE: can't read it"):
        group.load(env)
    Path("secret").write_text("\n")
    with pytest.raises(SettingsError, match=f"{name}_FILE: the file is empty"):
        group.load(env)
    Path("secret").write_text("hush\n")
    assert value(group.load(env)) == "hush"
    assert "hush" not in repr(group.load(env))
