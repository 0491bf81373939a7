import pytest

from assistant.settings import SettingsError
from assistant.settings.desk import DeskSettings
from assistant.settings.service import Settings

ADDRESSES = ("ASSISTANT_BACKEND_URL", "SLACK_API_URL", "ANTHROPIC_BASE_URL", "GITHUB_API_URL")
TOKENS = ("ASSISTANT_BACKEND_TOKEN", "SLACK_BOT_TOKEN", "ANTHROPIC_API_KEY", "GITHUB_TOKEN")


@pytest.mark.parametrize(
    ("names", "value", "cause"),
    [(ADDRESSES, "http://api.example.com", "https://"), (TOKENS, "“secret”", "copy it again")],
)
def test_a_credential_goes_out_whole_and_never_in_the_clear(names, value, cause):
    with pytest.raises(SettingsError) as raised:
        Settings.load(dict.fromkeys(names, value))
    assert {line.split(":")[0] for line in raised.value.problems if cause in line} == set(names)
    assert value not in str(raised.value)


@pytest.mark.parametrize("host", ["localhost", "[::1]", "desk", "10.0.0.7", "desk.svc.local"])
def test_plain_http_is_for_ones_own_network(host):
    env = {"ASSISTANT_BACKEND_URL": f"http://{host}:8100", "ASSISTANT_BACKEND_TOKEN": "secret"}
    assert DeskSettings.load(env).backend_url == f"http://{host}:8100"
