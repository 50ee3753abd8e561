"""The `quadwatch` command."""

import atexit
import gc
import logging
from pkgutil import iter_modules, resolve_name
from typing import Any

import click

from quadwatch.cli import commands
from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.domain.names import printable
from quadwatch.runtime.garbage import YOUNG_OBJECTS

COMMANDS = [module.name.replace("_", "-") for module in iter_modules(commands.__path__)]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        gc.set_threshold(YOUNG_OBJECTS)
        atexit.register(gc.freeze)  # or the last collections walk every library, for a third of a second
        name = cmd_name.replace("-", "_")
        return resolve_name(f"{commands.__name__}.{name}:{name}") if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except QuadwatchError as error:
            click.echo("Error: " + "\n".join(map(printable, str(error).split("\n"))), err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)


class _PlainText(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="quadwatch")
def main() -> None:
    """Watch a campus's MQTT traffic, and say when something is wrong."""
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainText("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("quadwatch").setLevel(logging.INFO)
