"""All that the security detector has learned, and the measures that the model is shown."""

from msgspec import Struct, field

from quadwatch.detect.security.backdrop import CROWD_WITHIN, FADES_OVER, Backdrop
from quadwatch.detect.security.clients import Clients
from quadwatch.detect.security.idle import Idle
from quadwatch.detect.security.logins import Logins, Novelty
from quadwatch.detect.security.malformed import BAD_PACKET, Malformed
from quadwatch.detect.security.model import ATTACKS
from quadwatch.detect.security.refusals import Refusals
from quadwatch.detect.security.sprays import Sprays
from quadwatch.detect.security.surge import Episode, Surge
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import MINUTE

LEAD_IN = 10 * MINUTE  # connections that began this long before an excess may be part of it
_SURGE = ("level", "times_usual", "pace", "minutes", "sources", "main_share")
_NO_EPISODE = Episode()


class Watches(Struct):
    refusals: Refusals = field(default_factory=Refusals)
    sprays: Sprays = field(default_factory=Sprays)
    malformed: Malformed = field(default_factory=Malformed)
    idle: Idle = field(default_factory=Idle)
    clients: Clients = field(default_factory=Clients)
    logins: Logins = field(default_factory=Logins)
    backdrop: Backdrop = field(default_factory=Backdrop)
    watched: float = 0.0  # seconds
    broker_watched: float = 0.0  # of those, since the broker first told of itself
    hears_broker: bool = False
    ticked_at: float = 0.0
    recovering_until: float = 0.0
    uptime: float = 0.0
    is_stirred: bool = False  # something has been counted since the last tick
    reports: int = 0  # of single clients, since the last tick

    @property
    def surges(self) -> tuple[Surge, Surge, Surge]:
        return self.refusals.surge, self.sprays.surge, self.malformed.surge

    def crowding(self) -> tuple[int, int]:
        """Of the excess connections: the most from one address, and from one new address."""
        return self.clients.opened_since(self.idle.since - LEAD_IN) if self.idle.since else (0, 0)

    def measures(self, now: float, slot: float, kind: Kind, novelty: Novelty | None) -> dict[str, float]:
        """`slot` is the calendar's. `kind` is the watch that asks, and `novelty` its login if it has one."""
        backdrop, idle, (from_one, from_one_stranger) = self.backdrop, self.idle, self.crowding()
        found = {
            f"{name}_{measure}": value
            for name, surge in zip(("refused", "topics", "malformed"), self.surges, strict=True)
            for measure, value in zip(_SURGE, surge.measures(now), strict=True)
        }
        refused, topics, malformed = (
            (surge.episode if now - surge.last <= FADES_OVER else None) or _NO_EPISODE for surge in self.surges
        )
        found |= {f"refused_{trait}": refused.share(trait) for trait in ("familiar", "regular")}
        found |= {f"topics_{trait}": topics.share(trait) for trait in ("junk", "numbered", "several_fields")}
        found |= {f"login_{name}": getattr(novelty, name, -1) for name in Novelty.__struct_fields__[3:]}
        found |= {f"asked_by_{each}": each is kind for each in ATTACKS}
        return found | {
            "malformed_ways": len(self.malformed.ways()) if malformed.count else 0,
            "malformed_packets": malformed.share(BAD_PACKET),
            "idle_excess": idle.excess,
            "idle_times_usual": idle.excess / (idle.peak + 1),
            "idle_minutes": (now - idle.since) / MINUTE if idle.since else 0,
            "idle_from_one": from_one / (idle.excess + 1),
            "idle_from_one_stranger": from_one_stranger / (idle.excess + 1),
            "idle_waiting": idle.waiting,
            "message_rate": backdrop.message_rate.ratio(),
            "message_size": backdrop.byte_rate.ratio() / backdrop.message_rate.ratio(),
            "connect_rate": backdrop.connect_rate.ratio(),
            "arrivals": backdrop.arrivals.at(now, CROWD_WITHIN),
            "strangers": backdrop.strangers.at(now, FADES_OVER),
            "oddities": backdrop.oddities.at(now, FADES_OVER),
            "out_of_hours": not 7 <= slot < 19,
        }
