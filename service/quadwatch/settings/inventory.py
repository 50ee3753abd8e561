"""Settings for what series measure, and where they are."""

from pathlib import Path
from typing import Self

from pydantic import PrivateAttr, model_validator

from quadwatch.settings import building_models, spreadsheet
from quadwatch.settings.modelled import ModelPoint
from quadwatch.settings.section import Section


class InventorySettings(Section):
    inventory: Path | None = None
    """A CSV or Excel spreadsheet that says what series measure, and where."""
    building_models: tuple[Path, ...] = ()
    """Brick or Haystack files that give points, their equipment and what serves it."""
    _model_points: tuple[ModelPoint, ...] = PrivateAttr(())
    _inventory_rows: tuple[spreadsheet.SheetRow, ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _read_inventory(self) -> Self:
        self._inventory_rows = spreadsheet.read(self.inventory.expanduser()) if self.inventory else ()
        models = (building_models.read(path.expanduser()) for path in self.building_models)
        self._model_points = tuple(dict.fromkeys(point for model in models for point in model))
        return self

    @property
    def model_points(self) -> tuple[ModelPoint, ...]:
        return self._model_points

    @property
    def inventory_rows(self) -> tuple[spreadsheet.SheetRow, ...]:
        return self._inventory_rows
