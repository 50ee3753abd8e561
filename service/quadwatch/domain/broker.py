"""What a broker tells of its clients, and how that is written as rows of the activity log."""

from enum import StrEnum, auto
from typing import NamedTuple

from quadwatch.domain.rows import Row

BROKER = "$SYS/broker"  # the device of those rows. It is in no inventory, and no payload may claim the name.
CLIENTS, WAITING_SOCKETS, UPTIME = "clients", "waiting_sockets", "uptime"  # the counters that are judged


class Activity(StrEnum):
    CONNECT = auto()
    DISGUISED_CONNECT = auto()  # its id or login imitates the log's wording, so neither can be read
    DISCONNECT = auto()
    CONNECTION_LOST = auto()
    TAKEN_OVER = auto()  # by another connection with the same client id
    LOGIN_REFUSED = auto()
    BAD_PACKET = auto()


class ClientEvent(NamedTuple):
    """What the broker did not say is empty."""

    activity: Activity
    client_id: str = ""
    login: str = ""
    address: str = ""

    def rows(self, time: float) -> list[Row]:
        facts = [("client_id", self.client_id), *([("address", self.address)] if self.address else [])]
        return [Row(time, name, value, "event", self.login or None, self.activity.value) for name, value in facts]

    @classmethod
    def of(cls, rows: list[Row]) -> "ClientEvent":
        first, address = rows[0], rows[1].value if rows[1:] else ""
        return cls(Activity(first.activity or ""), str(first.value), first.principal or "", str(address))
