import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from msgspec import json

from quadwatch.cli import listening, options
from quadwatch.cli.progress import progress
from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.domain.names import printable
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.ingest.decoders.survey import Survey
from quadwatch.ingest.mqtt.tap import Tap
from quadwatch.operations.inventory import listing
from quadwatch.operations.inventory.snapshot import Snapshot
from quadwatch.settings import Settings
from quadwatch.settings.load import load

SHOWN_ATTRIBUTES, SHOWN_SUGGESTIONS, WIDEST = 30, 20, 50


@click.command()
@click.option("--duration", type=listening.SECONDS, default=60, metavar="SECONDS", help="Default: 60.")
@click.option("--spreadsheet", type=options.FILE, help="Also draft the inventory's spreadsheet, in this new file.")
@listening.count
@options.broker
@options.topic
@options.config
@options.timezone
def discover(duration: float, spreadsheet: Path | None, count: int | None, **flags: Any) -> None:
    """Listen for a while, publish nothing, and print what was seen and recognised, with a draft settings file.

    The report is in comments, so the whole output can be saved and given to --config.
    """
    settings = load(**flags)
    if spreadsheet and (spreadsheet.exists() or not spreadsheet.absolute().parent.is_dir()):
        raise UsageError(f"--spreadsheet: {spreadsheet} must be a new file in a folder that exists")
    tap, survey, snapshot, shown = Tap(settings), Survey(Decoder(settings)), Snapshot(settings), 0.0
    with progress("Listening", duration) as advance:
        for messages in listening.listen(tap, duration, count):
            for message in messages:
                snapshot.add(survey.add(message))
            advance(tap.seconds - shown)
            shown = tap.seconds
    snapshot.finish()
    names = listing.names(snapshot.inventory, snapshot.devices)
    series = [line for name in names for line in listing.lines_of(snapshot.inventory, snapshot.devices, name)]
    for line in (*_report(survey, max(tap.seconds, 1)), *_meanings(series), *snapshot.inventory.problems()):
        click.echo(f"# {printable(line)}".rstrip())
    for line in _draft(survey, settings, spreadsheet):
        click.echo(line)
    if spreadsheet:
        try:
            spreadsheet.write_bytes("".join(listing.as_csv(series, settings.inventory_rows)).encode())
        except OSError as error:
            raise QuadwatchError(f"cannot write {spreadsheet}: {error.strerror}") from None


def _report(survey: Survey, seconds: float) -> Iterator[str]:
    rejected = survey.reasons.total()
    yield f"{survey.messages} messages from {len(survey.devices)} devices in {seconds:.0f} s; {rejected} rejected"
    if not survey.messages:
        yield "Nothing came. Check --topic, and that the broker's access list lets this login read."
    if survey.unlisted:
        yield f"{survey.unlisted} messages came from further devices, too many to list"
    families = Counter(family for seen in survey.devices.values() for family in seen.families)
    yield from _table(("Family", "Devices"), [(family, str(count)) for family, count in families.most_common()])
    devices = [
        (
            name,
            ", ".join(sorted(seen.families)),
            seen.zone,
            f"{60 * seen.messages / seconds:.1f}" if seen.messages else "retained",
            ", ".join(sorted(seen.attributes)[:SHOWN_ATTRIBUTES]) + ", ..." * (len(seen.attributes) > SHOWN_ATTRIBUTES),
        )
        for name, seen in sorted(survey.devices.items())
    ]
    yield from _table(("Device", "Family", "Zone", "A minute", "Attributes"), devices)
    rejections = [(*key, str(count), survey.details[key]) for key, count in survey.rejected.most_common()]
    yield from _table(("Rejected topic", "Reason", "Messages", "Detail"), rejections)


def _meanings(series: Sequence[listing.Line]) -> Iterator[str]:
    """Series that share a name and a meaning take one line."""
    if not series:
        return
    facts = ("attribute", "quantity", "unit", "context", "role", "source")
    known = Counter(tuple(line[fact] or "" for fact in facts) for line in series if not listing.is_unknown(line))
    unknown: dict[str, list[str]] = {}
    for line in filter(listing.is_unknown, series):
        unknown.setdefault(line["attribute"], []).append(line["device"])
    yield ""
    yield f"Recognised {known.total()} of {len(series)} series. A gateway learns more from a day of their values."
    recognised = [(*key, str(count)) for key, count in sorted(known.items())]
    yield from _table(("Attribute", "Quantity", "Unit", "Context", "Role", "Source", "Series"), recognised)
    others = [(attribute, str(len(devices)), devices[0]) for attribute, devices in sorted(unknown.items())]
    yield from _table(("Not recognised", "Series", "For example"), others)


def _table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> Iterator[str]:
    if rows:
        yield ""
        widths = [min(max(map(len, column)), WIDEST) for column in zip(header, *rows, strict=True)]
        for row in (header, *rows):
            yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))


def _draft(survey: Survey, settings: Settings, spreadsheet: Path | None) -> Iterator[str]:
    yield "\n# Draft settings. Give the login as QUADWATCH_USERNAME and QUADWATCH_PASSWORD."
    for name in ("broker", "topic", "timezone"):
        yield f"{name} = {_toml(getattr(settings, name))}"
    if spreadsheet:
        yield f"inventory = {_toml(str(spreadsheet.absolute()))}"
    else:
        yield "# To correct what series measure, draft a spreadsheet: quadwatch discover --spreadsheet draft.csv"
    binary = [topic for topic, reason in survey.rejected if reason in ("binary", "too_large") and _is_plain(topic)]
    if binary:
        yield f"\n# These held no readings.\n# ignore_topics = {_toml(binary[:SHOWN_SUGGESTIONS])}"
    for base, family in survey.renamed.items():
        if _is_plain(base):
            yield f"\n# This looks like {family} under another base topic."
            yield f"[[rules]]\ntopic = {_toml(f'{base}/#')}\nfamily = {_toml(family)}"
    if alone := [name for name, seen in survey.devices.items() if seen.zone == name]:
        yield "\n# These names do not tell the room. Devices of one zone are judged together."
        yield f'# [zones]\n# "building/room" = {_toml(sorted(alone)[:SHOWN_SUGGESTIONS])}'


def _is_plain(topic: str) -> bool:
    return bool(topic) and not re.search("[+#{}]", topic)


def _toml(value: object) -> str:
    """JSON's strings and lists are TOML's too, once all that a terminal would act on is escaped."""
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.encode(value).decode())
