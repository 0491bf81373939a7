"""The real service as a child process."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import aiohttp

from assistant.sandbox.serving import HOST, SandboxError, until

COMMAND = (sys.executable, "-m", "assistant")
# Nothing else is inherited, so no real token, database or proxy can reach the child.
INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "USER", "LOGNAME", "PYTHONPATH")
START_SECONDS = 60


class ServiceProcess:
    def __init__(self, environment: Mapping[str, str], folder: Path) -> None:
        """The folder is its working directory, so that it finds no `.env` of the user's."""
        inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.environment = inherited | dict(environment)
        self.folder = folder
        self.log_path = folder / f"service-{environment['ASSISTANT_PORT']}.log"
        self._child: subprocess.Popen[bytes] | None = None
        folder.mkdir(parents=True, exist_ok=True)

    async def __aenter__(self) -> Self:
        try:
            await self.start()
        except BaseException:
            await self.kill()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.kill()

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.environment['ASSISTANT_PORT']}"

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def spawn(self) -> None:
        """Start the process without waiting for it to be ready."""
        if self.running:
            raise SandboxError("The service is already running.")
        with self.log_path.open("ab") as log:
            self._child = subprocess.Popen(
                [*COMMAND, "serve"],
                env=self.environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    async def start(self) -> None:
        async def ready() -> bool:
            if not self.running:
                raise SandboxError(f"The service ended while starting:\n{self.log[-4000:]}")
            return await self.healthy()

        self.spawn()
        await until(ready, "the service's /healthz", within=START_SECONDS)

    async def healthy(self) -> bool:
        timeout = aiohttp.ClientTimeout(total=2)
        try:
            async with aiohttp.request("GET", f"{self.url}/healthz", timeout=timeout) as reply:
                return reply.ok
        except aiohttp.ClientError, TimeoutError:
            return False

    def send(self, number: signal.Signals) -> None:
        if self._child:
            self._child.send_signal(number)

    async def exited(self, *, within: float = START_SECONDS) -> int | None:
        await until(lambda: not self.running, "the service to end", within=within)
        return self._child.returncode if self._child else None

    async def kill(self) -> None:
        self.send(signal.SIGKILL)
        await self.exited()

    async def terminate(self) -> int | None:
        self.send(signal.SIGTERM)
        return await self.exited()

    def pause(self) -> None:
        self.send(signal.SIGSTOP)

    def resume(self) -> None:
        self.send(signal.SIGCONT)

    async def restart(self) -> None:
        await self.kill()
        await self.start()

    async def run(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Run `assistant ARGUMENTS` with the service's settings."""
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        child = await asyncio.create_subprocess_exec(
            *COMMAND, *arguments, env=self.environment, cwd=self.folder, **pipes
        )
        try:
            out, err = await child.communicate(stdin.encode())
        finally:
            if child.returncode is None:  # cancelled: it must not outlive its folder
                child.kill()
            code = await child.wait()
        return subprocess.CompletedProcess(arguments, code, out.decode(), err.decode())

    async def output(self, *arguments: str) -> str:
        """What a command prints. Its failure is an error."""
        done = await self.run(*arguments)
        if done.returncode:
            raise SandboxError(f"`assistant {' '.join(arguments)}` failed: {done.stderr.strip()}")
        return done.stdout

    async def json(self, *arguments: str) -> Any:
        return json.loads(await self.output(*arguments, "--json"))
