"""The `assistant` command. A subcommand's module is imported only when it is used."""

import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Any

import click

from assistant.errors import Problem

# Section, then for each command its module and its line in the help.
COMMANDS = {
    "Start": {
        "demo": ("demo", "Try it in a local sandbox, with no account."),
        "manifest": ("setup", "Print the Slack app's manifest."),
        "init": ("setup", "Ask for the settings and write .env."),
        "doctor": ("setup", "Check the set-up and say how to fix each fault."),
        "serve": ("serve", "Run the service."),
    },
    "Use": {
        "ask": ("ask", "Ask the assistant from the terminal."),
        "desk": ("desk", "Import, list and export requests and drafts."),
        "review": ("review", "Review one pull request."),
    },
    "Operate": {
        "status": ("status", "Show what needs a person."),
        "deliveries": ("deliveries", "List replies and settle the unknown ones."),
        "reviews": ("review", "List reviews and retry the unknown ones."),
        "resume": ("resume", "Allow paid calls again after a billing halt."),
        "backup": ("backup", "Copy the database while the service runs."),
        "restore": ("restore", "Bring a backup back without repeating anything."),
        "forget": ("forget", "Erase one thread or one request."),
        "db": ("db", "Move from SQLite to PostgreSQL."),
        "drill": ("drill", "Kill the service in a sandbox and count what happens."),
    },
}
MODULES = {name: module for group in COMMANDS.values() for name, (module, _) in group.items()}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{MODULES[cmd_name]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, commands in COMMANDS.items():
            with formatter.section(section):
                formatter.write_dl([(f"{name:10}", line) for name, (_, line) in commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, TextIOWrapper):  # a terminal may lack a request's characters
            sys.stdout.reconfigure(errors="replace")
        try:
            return super().invoke(ctx)
        except Problem as problem:
            raise click.ClickException(str(problem)) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="durable-assistant")
def main() -> None:
    """A Slack assistant for your request box that loses no question and does nothing twice.

    Settings come from the environment, or from a file .env in this folder.
    """
