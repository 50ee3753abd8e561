"""Settings for what series measure, and where they are."""

from pathlib import Path
from typing import Self

from pydantic import PrivateAttr, model_validator

from quadwatch.settings import spreadsheet
from quadwatch.settings.section import Section


class InventorySettings(Section):
    inventory: Path | None = None
    _inventory_rows: tuple[spreadsheet.SheetRow, ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _read_inventory(self) -> Self:
        self._inventory_rows = spreadsheet.read(self.inventory.expanduser()) if self.inventory else ()
        return self

    @property
    def inventory_rows(self) -> tuple[spreadsheet.SheetRow, ...]:
        return self._inventory_rows
