import re
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from quadwatch.cli import options
from quadwatch.cli.client import json_option, print_json, print_table
from quadwatch.cli.commands.incidents import limit_option
from quadwatch.cli.progress import progress
from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.operations.audit import audit as chain
from quadwatch.settings.load import load
from quadwatch.store.database import Database, open_for_reading

MAX_PROBLEMS = 20
# As published or as printed, perhaps inside a line of mosquitto_sub's.
_HEAD = re.compile(r'(?:number\\?"\s*:\s*(\d{1,15})\s*,\s*\\?"hash\\?"\s*:\s*\\?"|\b(\d{1,15}):)([0-9a-f]{64})\b', re.I)


@click.group()
def audit() -> None:
    """Read and check the audit log. These read the data folder, with or without a running gateway."""


@audit.command()
@click.option("--head", "given", metavar="NUMBER:HASH|FILE", multiple=True, help="A saved head, or a file of them.")
@options.data_dir
@options.config
def verify(given: tuple[str, ...], **flags: Any) -> None:
    """Find edited or removed entries."""
    saved = [head for text in given for head in _saved_heads(text)]
    with _opened(flags) as db:
        db.execute("BEGIN")
        last, cut = chain.head(db), chain.last_cut(db)
        with progress("Checking", last.number - cut.number) as advance:
            problems = list(chain.problems(db, saved, lambda: advance(1)))
    if problems:
        more = [f"and {len(problems) - MAX_PROBLEMS} more"] if len(problems) > MAX_PROBLEMS else []
        raise QuadwatchError("\n".join(["the audit log has been changed:", *problems[:MAX_PROBLEMS], *more]))
    if cut.number and saved and all(head.number <= cut.number for head in saved):
        raise QuadwatchError(f"the audit log was cut up to entry {cut.number}; give a head that was saved after that")
    if cut.number:
        click.echo(f"Up to entry {cut.number}, entries about incidents were removed to stay within max_disk.")
    click.echo(f"The audit log is whole. Entries: {last.number}. Head: {last.number}:{last.hash}")
    if not saved:
        click.echo("Only a saved head (--head) can show that the whole chain was not rewritten.", err=True)


@audit.command()
@options.data_dir
@options.config
def head(**flags: Any) -> None:
    """Print the chain's head, to save elsewhere."""
    with _opened(flags) as db:
        last = chain.head(db)
    click.echo(f"{last.number}:{last.hash}")


@audit.command("list")
@limit_option
@click.option("--before", type=click.IntRange(1, 10**15), metavar="NUMBER", help="Only entries before this one.")
@json_option
@options.data_dir
@options.config
def list_entries(limit: int, before: int | None, as_json: bool, **flags: Any) -> None:
    """The latest entries, oldest first."""
    with _opened(flags) as db:
        entries = chain.latest(db, limit, before)[::-1]
    if as_json:
        print_json([entry.public() for entry in entries])
    else:
        print_table(("Number", "Time", "Kind", "By", "Detail"), (entry[:-1] for entry in entries))


def _opened(flags: dict[str, Any]) -> "closing[Database]":
    return closing(open_for_reading(load(**flags).data_dir))


def _saved_heads(given: str) -> list[chain.Head]:
    try:
        text = given if _HEAD.search(given) else Path(given).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise UsageError(f"--head {given}: neither NUMBER:HASH nor a file that can be read ({why})") from None
    found = _HEAD.findall(text)
    # A head that is skipped would pass for one that was checked.
    if not found or len(found) != len(re.findall("[0-9a-fA-F]{40,}", text)):
        raise UsageError(
            f"--head {given}: expected heads as `quadwatch audit head` prints or the gateway publishes them"
        )
    return [chain.Head(int(published or printed), digest.lower()) for published, printed, digest in found]
