"""How alike two cases are. A distance of 1 is SSDO's reach: there a verdict counts half."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf, log

import numpy as np
from msgspec import Struct

from quadwatch.detect.numeric import feature
from quadwatch.domain.arrays import Array
from quadwatch.domain.findings import Evidence
from quadwatch.domain.rows import Risk
from quadwatch.domain.times import DAY, HOUR
from quadwatch.domain.verdicts import JudgedEvidence

FEATURE_REACH = 0.5  # root mean square, of features on a scale that is logarithmic beyond 1
OWN_FEATURES = feature.UNEXPLAINED  # those that follow come and go with a virtual sensor
HOURS_REACH = 3.0  # apart on the clock
READING_REACH = 0.7  # of how far the two readings are outside what was expected
OTHER_DEVICE = 0.8
FAR_WORSE = 2.0  # times as far outside what was expected


class Case(Struct, frozen=True, array_like=True, gc=False):
    """One finding, as far as verdicts need it."""

    family: tuple[str, ...]  # cases of different families have nothing in common
    device: str
    time: float
    risk: Risk
    reading: float
    excess: float  # how far the reading was above what was expected, or below if negative
    features: bytes  # float32

    @classmethod
    def of(
        cls,
        sign: JudgedEvidence | Evidence,
        time: float,
        risk: Risk,
        features: tuple[float, ...],
        principal: str | None,
    ) -> "Case":
        seen, reading, excess = sign.observed, 0.0, 0.0
        if isinstance(seen, int | float):
            reading = float(seen)
            excess = seen - min(
                max(seen, -inf if sign.low is None else sign.low), inf if sign.high is None else sign.high
            )
        family: tuple[str, ...]
        features = features[:OWN_FEATURES]
        if features:  # those of another version have another length
            family = (sign.attribute or "", str(len(features)))
        else:
            word = seen if isinstance(seen, str) else ""
            family = (sign.attribute or "", sign.detector, sign.device or "", principal or "", word)
        scaled = np.arcsinh(np.nan_to_num(np.array(features, np.float32))).tobytes() if features else b""
        return cls(family, sign.device or "", time, risk, reading, float(excess), scaled)


class _Family:
    def __init__(self, members: list[tuple[int, Case]]) -> None:
        self.owners = np.array([owner for owner, _ in members])
        self.devices = np.array([case.device for _, case in members], object)
        self.times = np.array([case.time for _, case in members])
        self.readings = np.array([case.reading for _, case in members])
        self.excesses = np.array([case.excess for _, case in members])
        self.features = np.array([np.frombuffer(case.features, np.float32) for _, case in members])


class Gallery:
    """Incidents, each shown by one or more of its cases."""

    def __init__(self, incidents: Iterable[Iterable[Case]]) -> None:
        members, self._count = defaultdict(list), 0
        for cases in incidents:
            for case in cases:
                members[case.family].append((self._count, case))
            self._count += 1
        self._families = {family: _Family(found) for family, found in members.items()}

    def has_family(self, case: Case) -> bool:
        return case.family in self._families

    def compare(self, case: Case) -> tuple[Array, Array]:
        """For each incident: the distance to its nearest case, and whether this one is far worse than all of them."""
        distances, is_far_worse = np.full(self._count, inf), np.ones(self._count, np.bool_)
        if (family := self._families.get(case.family)) is None:
            return distances, is_far_worse
        is_same_device = family.devices == case.device
        is_within = (family.excesses * case.excess >= 0) & (abs(case.excess) <= FAR_WORSE * np.abs(family.excesses))
        seconds = (family.times - case.time) % DAY
        apart = np.minimum(seconds, DAY - seconds) / HOUR / HOURS_REACH
        if case.features:
            # Features change as a series' baseline learns, so its own readings are also compared as they are.
            scale = READING_REACH * (np.abs(family.excesses) + abs(case.excess)) / 2 + 1e-12
            by_reading = np.hypot(apart, (family.readings - case.reading) / scale)
            growth = np.frombuffer(case.features, np.float32) - family.features
            if not case.excess:  # a stuck or noisy reading may be inside the band
                is_within &= growth.max(axis=1) <= log(FAR_WORSE)
            shapes = np.sqrt(np.square(growth).mean(axis=1))
            by_shape = np.hypot(shapes / FEATURE_REACH, OTHER_DEVICE * ~is_same_device)
            apart = np.where(is_same_device & (family.excesses != 0), np.minimum(by_reading, by_shape), by_shape)
        np.minimum.at(distances, family.owners, apart)
        is_far_worse[family.owners[is_within]] = False
        return distances, is_far_worse
