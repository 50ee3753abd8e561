from math import exp

from msgspec import Struct


class Fading(Struct, array_like=True, gc=False):
    """A count that fades with time."""

    count: float = 0.0
    time: float = 0.0

    def add(self, amount: float, now: float, fades_over: float) -> float:
        self.count, self.time = max(0.0, self.at(now, fades_over) + amount), now
        return self.count

    def at(self, now: float, fades_over: float) -> float:
        return self.count * exp((self.time - now) / fades_over)
