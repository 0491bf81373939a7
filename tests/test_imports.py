"""What a fresh process loads. The tests' own environment has every extra, and hides a slip."""

import subprocess
import sys

EXTRAS = {"psycopg", "mcp", "jsonschema", "botocore", "google.auth"}


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_service_loads_a_feature_only_when_it_is_used():
    reviews = {"httpx", "jwt", "assistant.github.client", "assistant.review.handler"}
    others = {"jinja2", "PIL", "pypdf", "markdown_it", "anthropic.resources.messages"}
    assert loaded_by("import assistant.service.app") & (EXTRAS | reviews | others) == set()


def test_status_imports_nothing_heavy():
    loaded = loaded_by("import assistant.cli.status")
    assert "assistant.operate.attention" in loaded
    heavy = "pydantic jinja2 prometheus_client anthropic aiohttp httpx rich starlette markdown_it"
    assert not set(heavy.split()) & loaded


def test_no_command_needs_an_extra():
    loaded = loaded_by(
        "import assistant.api, assistant.cli.setup_interview, assistant.service.doctor\n"
        "from assistant.cli import MODULES, main\n"
        "for name in MODULES: main.get_command(None, name)"
    )
    assert "assistant.cli.db" in loaded
    assert loaded & EXTRAS == set()


def test_a_users_own_imports_stay_eager_and_the_sdk_stays_whole():
    loaded = loaded_by(
        "import assistant.model.claude, wave, anthropic\n"
        "assert anthropic.Anthropic(api_key='key').beta.messages.create\n"
        "assert anthropic.types.Usage(input_tokens=1, output_tokens=2).output_tokens == 2"
    )
    assert "wave" in loaded
