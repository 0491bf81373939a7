"""The service as a real process."""

import asyncio
import resource
import signal
import sys

import pytest

from assistant.sandbox import until

pytestmark = pytest.mark.sqlite


async def test_sigterm_during_a_turn_gives_one_reply_and_one_payment(sandbox, tmp_path):
    async with sandbox.process(tmp_path) as service:
        second = await service.run("serve")
        assert (second.returncode, "already running" in str(second.stderr)) == (1, True)

        hold = sandbox.model.hold_next()
        question = await sandbox.mention("A private question")
        await hold.reached()
        service.send(signal.SIGTERM)

        async def closed():
            return not await service.healthy()

        await until(closed)
        hold.release()
        assert await service.exited() == 0
    assert (len(question.replies), len(sandbox.model.requests)) == (1, 1)
    log = service.log
    assert "stopping" in log
    assert not any(secret in log for secret in ("private question", sandbox.slack.token))


async def test_past_the_grace_period_it_counts_as_a_crash(sandbox, tmp_path):
    async with sandbox.process(tmp_path, ASSISTANT_GRACE_SECONDS="0.1") as service:
        hold = sandbox.model.hold_next()
        question = await sandbox.mention("Hello")
        await hold.reached()
        assert await service.terminate() == 0
        await service.start()
        await question.reply()
    assert (len(question.replies), len(sandbox.model.requests)) == (1, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
async def test_a_disk_that_takes_no_write_gives_503_and_loses_no_paid_answer(sandbox, tmp_path):
    async with sandbox.process(tmp_path) as service:
        hold = sandbox.model.hold_next()
        paid = await sandbox.mention("Before")
        await hold.reached()
        resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        hold.release()
        refused = await sandbox.mention("During", events=["app_mention"], retries=False)
        assert (refused.statuses, await service.healthy(), paid.replies) == ([503], False, [])

        resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        await refused.deliver(["app_mention"], retry=1)
        await asyncio.gather(paid.reply(), refused.reply(), until(service.healthy))
    assert len(sandbox.model.requests) == 2


async def test_every_problem_with_the_settings_is_named_at_once(cli):
    unset = dict.fromkeys(("SLACK_BOT_TOKEN", "ANTHROPIC_API_KEY", "ASSISTANT_ALLOWED_USERS"), "")
    bad = {"ASSISTANT_PORT": "http", "ASSISTANT_MAX_USD_PER_DAY": "nan", "SLACK_API_URL": "s3cret"}
    result = await cli("serve", **unset, **bad)
    assert result.exit_code == 1
    assert [name for name in unset | bad if name not in result.output] == []
    assert "s3cret" not in result.output


async def test_a_secret_can_come_from_a_file_and_settings_from_dot_env(cli, env, tmp_path):
    (tmp_path / "key").write_text(env["ANTHROPIC_API_KEY"] + "\n")
    (tmp_path / ".env").write_text("ANTHROPIC_API_KEY_FILE=key\r\n", encoding="utf-8-sig")
    assert (await cli("ask", "Hello", ANTHROPIC_API_KEY="")).exit_code == 0


async def test_a_dot_env_that_is_not_utf_8_is_named(cli, tmp_path):
    (tmp_path / ".env").write_text("ASSISTANT_PORT=1\n", encoding="utf-16")
    assert ".env: save it as UTF-8" in (await cli("resume")).output


async def test_a_command_in_the_wrong_folder_says_so_and_creates_nothing(cli, tmp_path):
    result = await cli("deliveries", "list", ASSISTANT_DATA_DIR="typo", ASSISTANT_DATABASE_URL="")
    assert (result.exit_code, "no database" in result.output) == (1, True)
    assert not (tmp_path / "typo").exists()
