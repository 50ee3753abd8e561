"""Learns from the connections that a broker ends, since most give no reason.

MQTT 3.1.1 cannot refuse a publication, so some brokers hang up instead, and some do so for a subscription too. A
broker works through requests in order, so the suspect is the oldest one that it has not answered. Connections that
keep ending soon with no suspect are the mark of another client with the same id.
"""

from collections.abc import Hashable

STRIKES = 2  # hang-ups in a row with one suspect
RIVAL_AFTER = 3  # short connections in a row with none
STEADY_AFTER = 15.0  # seconds; well above a rival's longest wait between attempts


class HangUps:
    def __init__(self) -> None:
        self.culprits: set[Hashable] = set()
        self.suspect: Hashable = None  # of the last one
        self._in_a_row = 0

    @property
    def suggest_a_rival(self) -> bool:
        return self.suspect is None and self._in_a_row >= RIVAL_AFTER

    def note(self, suspect: Hashable) -> None:
        self._in_a_row = self._in_a_row + 1 if suspect == self.suspect else 1
        self.suspect = suspect
        if suspect is None:  # so the earlier ones may have had another cause as well
            self.culprits.clear()
        elif self._in_a_row >= STRIKES:
            self.culprits.add(suspect)

    def note_steady(self) -> None:
        self.suspect, self._in_a_row = None, 0
