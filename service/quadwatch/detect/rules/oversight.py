"""What the rules know of a point's equipment, for the statistics that judge the point alone."""

from typing import NamedTuple


class Oversight(NamedTuple):
    is_plant: bool = False  # it is a point of equipment that a controller runs
    is_idle: bool = False  # that, or what serves it, did not run for all of the last hour
    is_ruled: bool = False  # a rule for its equipment reads it


UNSEEN = Oversight()
