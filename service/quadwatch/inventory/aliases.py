"""Other names of devices and series, as the user gave them."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from quadwatch.domain.corrections import Merge
from quadwatch.domain.events import Entry
from quadwatch.domain.meanings import Series
from quadwatch.domain.rows import Row
from quadwatch.inventory.spreadsheet import unescaped
from quadwatch.settings.spreadsheet import SheetRow

WHOLE = ""  # in place of an attribute
LONGEST_CHAIN = 8
MAX_MERGES = 10_000


class Aliases:
    def __init__(self, rows: Iterable[SheetRow], merged: dict[Series, Series] | None = None) -> None:
        """`merged` are the operators' aliases, which stand above the spreadsheet's."""
        self.merged = {} if merged is None else merged
        self._listed: dict[Series, Series] = {}
        for row in rows:
            if row.former_device or row.former_attribute:
                old = unescaped(row.former_device or row.device), unescaped(row.former_attribute)
                self._listed[old] = unescaped(row.device), unescaped(row.attribute) if row.former_attribute else WHOLE
        self._combine()

    def merge(self, command: Merge) -> Series:
        """Gives the old name."""
        old = command.device, command.attribute or WHOLE
        self.merged.pop(old, None)
        if command.into is not None:
            self.merged[old] = new = command.into, old[1] and (command.into_attribute or old[1])
            self.merged.pop(new, None)
        self._combine()
        return old

    def _combine(self) -> None:
        self.pairs = self._listed | self.merged
        self.devices = {device for device, _ in self.pairs}

    def present(self, device: str, attribute: str) -> Series:
        """The name that a series goes by now. Aliases that go in a circle count for nothing."""
        name = device, attribute
        for _ in range(LONGEST_CHAIN):
            if attribute and name in self.pairs:
                name = self.pairs[name]
            elif (name[0], WHOLE) in self.pairs:
                name = self.pairs[name[0], WHOLE][0], name[1]
            else:
                return name
        return device, attribute

    def redirect(self, entry: Entry) -> Iterator[Entry]:
        """Its rows under their present names. The entry itself stays as it was sent."""
        rows: dict[str, list[Row]] = {} if entry.rows else {self.present(entry.device, WHOLE)[0]: []}
        for row in entry.rows:
            device, attribute = self.present(entry.device, row.attribute)
            rows.setdefault(device, []).append(row if attribute == row.attribute else replace(row, attribute=attribute))
        for device, own in rows.items():
            yield replace(entry, device=device, rows=own, sent_as=entry.sent_as or entry.device)
