"""What the pipeline lets the parts that manage its devices do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from quadwatch.detect.contract import Result
from quadwatch.domain.devices import Device
from quadwatch.domain.kinds import Ending
from quadwatch.domain.meanings import Series


@dataclass(frozen=True)
class Controls:
    settle: Callable[[], None]  # judge the waiting readings, which must come before any change to a device
    report: Callable[[float, Sequence[Result]], None]
    recognise: Callable[[list[Series], float], None]
    hand_over: Callable[[Series, Series], None]  # a series goes on under another name
    end_conditions: Callable[[Device, Ending, float], None]
    forget: Callable[[Device, Ending, float], None]
