import json
import stat
import time
from urllib.parse import parse_qs, urlsplit

import jsonschema
import pytest
from dotenv import dotenv_values

from assistant.cli import setup_picker as picker
from assistant.errors import Problem
from assistant.sandbox import (
    ALICE,
    API_KEY,
    APP_TOKEN,
    BORA,
    BOT_TOKEN,
    CHANNEL,
    PUBLIC_CHANNEL,
    SECOND_CHANNEL,
    File,
    until,
)
from assistant.sandbox.zendesk import Zendesk
from assistant.settings.service import Settings
from assistant.slack import checkup, progress
from assistant.slack.manifest import App

ALL_FEATURES = ["--direct-messages", "--public-channels"]


async def test_the_manifest_has_only_what_is_switched_on_and_a_link_to_itself(cli):
    assert "Give --url" in (await cli("manifest")).stderr  # its settings are for HTTP
    result = await cli("manifest", SLACK_APP_TOKEN=APP_TOKEN)
    manifest = json.loads(result.stdout)
    assert manifest["settings"]["socket_mode_enabled"]
    assert not any(word in result.stdout for word in ("im:", "channels:", "request_url"))
    link = urlsplit(result.stderr.split()[-1])
    assert json.loads(parse_qs(link.query)["manifest_json"][0]) == manifest
    result = await cli("manifest", "--url", "https://a.example/", ASSISTANT_DIRECT_MESSAGES="1")
    events = json.loads(result.stdout)["settings"]["event_subscriptions"]
    assert events["request_url"] == "https://a.example/slack/events"
    assert "message.im" in events["bot_events"]
    assert (await cli("manifest", "--socket-mode", "--name", "a" * 36)).exit_code == 2


@pytest.mark.parametrize(
    "options", [["--socket-mode"], ["--url", "https://a.example", *ALL_FEATURES]]
)
async def test_the_manifest_fits_slacks_schema(cli, shared, options):
    schema = json.loads((shared / "slack/schema/manifest.schema.1.0.0.json").read_text("utf-8"))
    jsonschema.validate(json.loads((await cli("manifest", *options)).stdout), schema)


async def test_the_manifests_scopes_are_enough(sandbox, service, watch, monkeypatch):
    monkeypatch.setattr(progress, "AFTER_SECONDS", 0)
    sandbox.slack.api.scopes = set(App().scopes)
    await service.start()
    hold = sandbox.model.hold_next()
    root = await sandbox.say("Log", user=BORA, files=[File("a.txt", b"disk is full")])
    question = await sandbox.mention("Why?", thread=root)
    await until(lambda: question.message.reactions)
    hold.release()
    await question.reply()
    assert "Bora Kim" in watch.prompt
    assert "disk is full" in watch.prompt


async def test_init_writes_a_private_file_that_the_service_accepts(cli, env, sandbox, tmp_path):
    for name in [name for name in env if name.endswith(("TOKEN", "KEY", "SECRET", "S"))]:
        del env[name]
    (dotenv := tmp_path / ".env").write_text(
        "# Mine\nASSISTANT_MAX_PENDING=7\nSLACK_APP_TOKEN=old\n"
    )
    (tmp_path / "my requests.csv").write_text("id,title\n1,Refund\n2,Login\n")
    typed = [
        *("n", "n", "xoxb-wrong", f" {BOT_TOKEN} ", "y", BOT_TOKEN, "y", APP_TOKEN),
        *("Alise", "alice, Bora Kim", "#general", "#support", API_KEY),
        *("file", "nowhere.csv", "file", "'my requests.csv'", "y", "escalations", "y"),
    ]
    result = await cli("init", input="\n".join(typed) + "\n")
    assert result.exit_code == 0, result.output
    for words in ("invalid_auth", "not_allowed_token_type", "Did you mean Alice", "2 requests"):
        assert words in result.output
    assert not any(secret in result.output for secret in (BOT_TOKEN, APP_TOKEN, API_KEY))
    assert stat.S_IMODE(dotenv.stat().st_mode) == 0o600
    assert dotenv.read_text().startswith("# Mine\n")
    written = dotenv_values(".env")
    slack = Settings.load(written).slack
    assert (slack.allowed_users, slack.allowed_channels) == ((ALICE, BORA), (CHANNEL,))
    assert (slack.max_pending, slack.app_token.get_secret_value()) == (7, APP_TOKEN)
    assert written["ASSISTANT_ALERT_CHANNEL"] == SECOND_CHANNEL
    assert len(written["ASSISTANT_CONSOLE_TOKEN"]) > 40
    assert (await cli("doctor")).exit_code == 0
    assert (sandbox.slack.posts, sandbox.model.requests) == ([], [])


async def test_init_asks_again_until_the_source_works_and_prints_its_count(cli, sandbox, tmp_path):
    zendesk = Zendesk()
    zendesk.url = await sandbox.serve(zendesk.app)
    zendesk.add("Refund", "Charged twice")
    url, client, secret = zendesk.environment().values()
    typed = [
        *[""] * 8,  # Enter keeps what is set
        *("zendesk", url, client, "wrong", "zendesk", url, client, secret, "n", "n"),
    ]
    result = await cli("init", input="\n".join(typed) + "\n")
    assert result.exit_code == 0, result.output
    assert "can't be read" in result.output
    assert "1 request\n" in result.output
    assert dotenv_values(tmp_path / ".env")["ZENDESK_CLIENT_SECRET"] == secret
    again = await cli("init", input="\n" * 12 + "n\nn\n")
    assert (again.exit_code, "1 request\n" in again.output) == (0, True)


def test_a_name_that_fits_two_people_picks_neither():
    kim = picker.Choice("U1", "Bora Kim (@bora)", ("Bora Kim", "", "bora"))
    lee = picker.Choice("U2", "Bora Lee (@blee)", ("Bora Lee", "", "blee"))
    assert picker.pick("@bora, lee", [kim, lee]) == [kim, lee]
    for typed in ("Bora", "Bor", " , "):
        with pytest.raises(Problem):
            picker.pick(typed, [kim, lee])


async def test_doctor_finds_a_sound_set_up_and_changes_nothing(cli, sandbox, tmp_path):
    result = await cli("doctor")
    assert result.exit_code == 0, result.output
    assert (sandbox.slack.posts, sandbox.model.requests) == ([], [])
    assert not (tmp_path / "data").exists()


@pytest.mark.sqlite
async def test_doctor_names_every_fault_with_its_fix(cli, sandbox, monkeypatch, tmp_path):
    sandbox.slack.api.scopes.remove("files:read")
    sandbox.slack.channels[CHANNEL].is_ext_shared = True
    sandbox.slack.channels[SECOND_CHANNEL].is_member = False
    monkeypatch.setattr(checkup, "time", type("Clock", (), {"time": lambda: time.time() + 900}))
    (tmp_path / "taken").touch()
    result = await cli(
        "doctor",
        "--json",
        SLACK_APP_TOKEN="xapp-wrong",
        ASSISTANT_ALLOWED_USERS="U0NOBODY",
        ASSISTANT_ALLOWED_CHANNELS=f"{CHANNEL},{SECOND_CHANNEL},{PUBLIC_CHANNEL}",
        ASSISTANT_MODEL="claude-unheard-of",
        ASSISTANT_DATA_DIR="taken/data",
        ASSISTANT_PORT="eighty",
        ASSISTANT_BACKEND_URL=sandbox.model.url,
        ASSISTANT_BACKEND_TOKEN="token",
    )
    faults = [found for found in json.loads(result.stdout) if found["state"] == "fault"]
    assert result.exit_code == 1
    assert [fault["subject"] for fault in faults] == [
        *("Settings", "Scopes", "Clock", "Events", "Channel", "Channel", "Channel", "Person"),
        *("Model", "Database", "Desk"),
    ]
    assert "/invite @assistant" in faults[5]["fix"]
