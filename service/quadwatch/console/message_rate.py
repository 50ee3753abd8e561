"""The message rate over the last hour."""

import asyncio
import time
from collections import deque
from itertools import pairwise

from prometheus_client import Counter

EVERY = 5.0
KEPT = 720
AVERAGED = 12  # samples: a minute


def total(counter: Counter) -> int:
    return int(sum(sample.value for family in counter.collect() for sample in family.samples))


class MessageRate:
    def __init__(self, received: Counter) -> None:
        self._received, self._started = received, time.monotonic()
        self._samples: deque[tuple[float, int]] = deque([self._sample()], KEPT)

    async def keep(self) -> None:
        while True:
            await asyncio.sleep(EVERY)
            self._samples.append(self._sample())

    def age(self) -> float:
        return time.monotonic() - self._started

    def rate(self) -> float:
        """Messages a second, over the last minute."""
        return _rate(list(self._samples)[-AVERAGED:][0], self._sample())

    def rates(self, most: int = 60) -> list[float]:
        samples = list(self._samples)
        return [_rate(*pair) for pair in pairwise(samples[:: -(len(samples) // (most + 1) + 1)][::-1])]

    def _sample(self) -> tuple[float, int]:
        return time.monotonic(), total(self._received)


def _rate(earlier: tuple[float, int], later: tuple[float, int]) -> float:
    return round((later[1] - earlier[1]) / max(later[0] - earlier[0], 1.0), 3)
