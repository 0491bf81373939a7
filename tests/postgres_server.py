"""A real PostgreSQL in a temporary folder, on loopback."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg


def find_programs():
    """The folder of the server's programs. Debian keeps it off the PATH."""
    debian = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3])
    )
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


def _account():
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    accounts = {account.pw_name: account for account in pwd.getpwall()}
    account = accounts.get("postgres") or accounts["nobody"]
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


class PostgresServer:
    def __init__(self, *, fsync=False):
        self.programs = find_programs()
        self.fsync = fsync
        self._password = secrets.token_hex(8)
        self._process = None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self._as = {**_account(), "cwd": self._folder}
        try:
            (self._folder / "password").write_text(self._password)
            if "user" in self._as:
                for path in (self._folder, self._folder / "password"):
                    os.chown(path, self._as["user"], self._as["group"])
            options = "-D data -U assistant --pwfile password -A scram-sha-256 -E UTF8 --locale C"
            command = [self.programs / "initdb", "--no-sync", *options.split()]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        if self._process and self._process.poll() is None:
            self.resume()
            self.crash()
        shutil.rmtree(self._folder)

    def url(self, name="postgres"):
        return f"postgresql://assistant:{self._password}@127.0.0.1:{self.port}/{name}"

    def execute(self, sql):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(sql)

    def create(self, options=""):
        """A new, empty database's URL."""
        name = f"test_{secrets.token_hex(4)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def start(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} {'' if self.fsync else '-F'}"
        command = [self.programs / "postgres", "-k", "", *options.split()]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._as)
        while self._process.poll() is None:
            with suppress(psycopg.OperationalError):
                return self.execute("SELECT 1")
            time.sleep(0.02)
        raise RuntimeError(f"PostgreSQL did not start:\n{self.log}")

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def crash(self):
        """No checkpoint and no goodbye: the next start recovers from the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def pause(self):
        """Connections stay open and nothing answers, as when the network is cut."""
        self._signal_all(signal.SIGSTOP)

    def resume(self):
        self._signal_all(signal.SIGCONT)

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def _signal_all(self, number):
        self._process.send_signal(number)
        for child in psutil.Process(self._process.pid).children():
            with suppress(psutil.NoSuchProcess):
                child.send_signal(number)
