"""Rewrites each checkpoint of format 1 as format 2 would have written it. One that is converted stays as it is."""

from ast import literal_eval
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import msgpack

from quadwatch.store import checkpoints
from quadwatch.store.database import Database, folder_of
from quadwatch.store.folder import whole_or_nothing

SPLIT_FROM_CLOCK = ("expiry", "models")  # each takes its own fields, and skips the others
RENAMED_FIELDS = {"company_at": "peers_at", "mean_24h": "mean_36h", "direction": "is_counter"}


def migrate(db: Database) -> None:
    for at in checkpoints.positions(db):
        source = checkpoints.path(folder_of(db), at)
        with suppress(checkpoints.Unusable):  # the start deals with that
            if not any(section.name in SPLIT_FROM_CLOCK for section in checkpoints.sections(source)):
                with whole_or_nothing(source) as draft, draft.open("wb") as file:
                    checkpoints.write_sections(file, _converted(source))


def _converted(source: Path) -> Iterator[tuple[str, str, bytes]]:
    for section in checkpoints.sections(source):
        stamp, data = section.stamp, section.read()
        if section.name == "clock":
            yield from ((name, stamp, data) for name in SPLIT_FROM_CLOCK)
        elif section.name == "silence":
            stamp, data = "2", _without_causes(data)
        elif section.name == "series":
            stamp = str([(RENAMED_FIELDS.get(name, name), *shape) for name, *shape in literal_eval(stamp)])
        yield section.name, stamp, data


def _without_causes(data: bytes) -> bytes:
    """They were text. The open incidents give them back at the start."""
    state = msgpack.decode(data)
    watches = {device: watch[:4] for device, watch in state["watches"].items()}
    return msgpack.encode(state | {"watches": watches, "outages": {}})
