"""How the site as a whole behaves just now: its rate, its sizes, its hour, and what other detectors have found."""

from msgspec import Struct, field

from quadwatch.detect.fading import Fading
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import MINUTE

RECENT_SHARE, USUAL_MINUTES = 0.4, 1_440  # of the last minute in what is recent, and the memory of what is usual
FADES_OVER = 10 * MINUTE
CROWD, CROWD_WITHIN = 3, 2 * MINUTE  # arrivals, as they have faded by the time of judging, on top of the next
CROWD_TIMES_USUAL = 3.0
ODDITIES = (Kind.FLOOD, Kind.PAYLOAD_SIZE, Kind.NEW_COMMAND, Kind.NEW_PRINCIPAL, Kind.FOREIGN_TOPIC, Kind.ODD_HOUR)


class Mean(Struct, array_like=True, gc=False):
    """Of a count for each minute."""

    recent: float = 0.0
    usual: float = 0.0

    def add(self, count: float, minutes: int) -> None:
        self.recent += RECENT_SHARE * (count - self.recent)
        self.usual += (count - self.usual) / minutes

    def ratio(self) -> float:
        return (self.recent + 1) / (self.usual + 1)


class Backdrop(Struct):
    messages: int = 0  # in this minute, as are the next two
    bytes: int = 0
    connects: int = 0
    minutes: int = 0
    message_rate: Mean = field(default_factory=Mean)
    byte_rate: Mean = field(default_factory=Mean)
    connect_rate: Mean = field(default_factory=Mean)
    arrivals: Fading = field(default_factory=Fading)  # of known logins that had not just connected
    strangers: Fading = field(default_factory=Fading)  # connections from new addresses
    oddities: Fading = field(default_factory=Fading)

    def connect(self, now: float, is_arrival: bool, is_stranger: bool) -> None:
        self.connects += 1
        self.arrivals.add(is_arrival, now, CROWD_WITHIN)
        self.strangers.add(is_stranger, now, FADES_OVER)

    def in_crowd(self, now: float) -> bool:
        usual = self.connect_rate.usual * CROWD_WITHIN / MINUTE
        return self.arrivals.at(now, CROWD_WITHIN) >= CROWD + CROWD_TIMES_USUAL * usual

    def end_minute(self) -> None:
        minutes = self.minutes = min(self.minutes + 1, USUAL_MINUTES)
        self.message_rate.add(self.messages, minutes)
        self.byte_rate.add(self.bytes, minutes)
        if self.connects or self.connect_rate.usual:
            self.connect_rate.add(self.connects, minutes)
        self.messages = self.bytes = self.connects = 0
