"""What the rules know of a point's equipment, for the statistics that judge the point alone."""

from typing import NamedTuple, Protocol

from quadwatch.domain.meanings import Series


class Oversight(NamedTuple):
    is_plant: bool = False  # it is a point of equipment that a controller runs
    is_ruled: bool = False  # a rule for its equipment reads it


UNSEEN = Oversight()


class Overseer(Protocol):
    def oversight(self, series: Series) -> Oversight: ...

    def series_at(self, index: int) -> Series | None: ...
