"""The stages that each finding passes, in order."""

from typing import Any

from quadwatch.incidents.handover import Handover
from quadwatch.incidents.stage import Stage
from quadwatch.incidents.verdicts import Verdicts

STAGES: tuple[type[Stage[Any]], ...] = (Handover, Verdicts)
