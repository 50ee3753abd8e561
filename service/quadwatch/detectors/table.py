"""The detectors that see whole messages, in the order in which they see them."""

from typing import Any

from quadwatch.detectors.cadence import Cadence
from quadwatch.detectors.contract import Detector
from quadwatch.detectors.flood import Flood
from quadwatch.detectors.hard_limits import HardLimits
from quadwatch.detectors.hours import Hours
from quadwatch.detectors.identity import Identity
from quadwatch.detectors.joint.detector import Joint
from quadwatch.detectors.labels.defence import LabelDefence
from quadwatch.detectors.newcomers import Newcomers
from quadwatch.detectors.novelty import Novelty
from quadwatch.detectors.silence import Silence
from quadwatch.detectors.size import Size

DETECTORS: tuple[type[Detector[Any]], ...] = (
    Identity,
    Flood,
    LabelDefence,
    Silence,
    Newcomers,
    HardLimits,
    Cadence,
    Size,
    Novelty,
    Hours,
    Joint,
)
