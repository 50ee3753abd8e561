"""A device's name on a topic that is not its own.

A payload can claim any name, but a broker's access list can tie a topic to a login. So each device's homes are
learned: its topics, without the levels that only tell one of its channels from another.
"""

from functools import lru_cache

from msgspec import Struct

from quadwatch.detect.contract import SCORES, PerDevice, Results, mark, report
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import Evidence
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY

FIRST_MESSAGES = 20
ROAMS_FROM = 5  # homes while it was learning: a tag that any gateway may hear
MAX_STRANGERS = 4
MOVED_AFTER = 7 * DAY
REPORT_EVERY = 5.0
_CHANNELS = frozenset(
    """ack alarm alarms alert alerts attributes availability battery birth config data dbirth ddata ddeath diag
    diagnostics error errors event events feedback health heartbeat info json log logs lwt measurements meta metrics
    nbirth ndata ndeath online readings reply report reported response result sensor sensors stat state stats status
    tele telemetry up uplink values will""".split()  # noqa: SIM905
)
_ONE_SOURCE = ("frigate", "rtl_433")  # their base topic speaks for all their devices


class Stranger(Struct, array_like=True, gc=False):
    since: float
    last: float


class Voice(Struct, array_like=True, gc=False):
    homes: list[str] = []
    topic: str = ""  # the last one at home
    heard: float = 0.0
    messages: int = 0
    strangers: dict[str, Stranger] | None = None
    reported: float = 0.0


class Identity(PerDevice[Voice]):
    name = "identity"
    state_type = dict[int, Voice]

    def load(self, data: bytes) -> None:
        super().load(data)
        for device in self.site.devices.values():  # mostly all three are the same text, so keep it once
            if (voice := self.state.get(device.id)) and voice.homes == [voice.topic] == [device.name]:
                voice.homes[0] = voice.topic = device.name

    def forgery(self, entry: Entry, device: Device) -> Results:
        """None for the device's own message. Asked first, since a forgery must change nothing about the device."""
        voice = self.state.get(device.id)
        if voice is None:
            voice = self.state[device.id] = Voice()
        if entry.topic != voice.topic:
            home = home_of(entry.topic, entry.device, entry.family, entry.rows[0].attribute)
            if home not in voice.homes:
                if entry.family == "table" or all(row.message == "command" for row in entry.rows):
                    return None  # neither says where the device speaks
                if not self._settles(home, voice, entry, device):
                    return self._foreign(entry, voice) or ()
            voice.topic = entry.topic
        voice.heard = entry.time
        voice.messages += 1
        return None

    def _settles(self, home: str, voice: Voice, entry: Entry, device: Device) -> bool:
        """A new home is accepted while the device is learning, or once it has clearly moved there."""
        if len(voice.homes) >= ROAMS_FROM:
            return True
        if voice.messages < FIRST_MESSAGES or not device.is_ready(entry.time):
            is_named_by_topic = voice.homes == [home_of(device.name, device.name, "", "")]
            if voice.messages < FIRST_MESSAGES or not is_named_by_topic:
                voice.homes.append(home)
                return True
        voice.strangers = voice.strangers or {}
        stranger = voice.strangers.pop(home, None)
        if stranger is None or entry.time - stranger.last > MOVED_AFTER / 2:
            stranger = Stranger(entry.time, entry.time)
        if entry.time - max(stranger.since, voice.heard) >= MOVED_AFTER:
            voice.homes = [home]
            return True
        stranger.last, voice.strangers[home] = entry.time, stranger
        if len(voice.strangers) > MAX_STRANGERS:
            del voice.strangers[next(iter(voice.strangers))]
        return False

    def _foreign(self, entry: Entry, voice: Voice) -> Results:
        if all(row.attribute == "online" for row in entry.rows):
            return None  # gateways and monitors report on others' behalf
        for row in entry.rows:
            mark(row, SCORES["medium"], "medium")
        if entry.time - voice.reported >= REPORT_EVERY:
            voice.reported = entry.time
            evidence = Evidence(self.name, entry.device, None, entry.topic, note=f"usual: {voice.topic}")
            text = f"its name is used on {entry.topic}, expected on {voice.topic}. Check who publishes there."
            return report(self.site, entry, Kind.FOREIGN_TOPIC, "medium", text, evidence, entry.rows[0])
        return None


@lru_cache(maxsize=65_536)
def home_of(topic: str, device: str, family: str, attribute: str) -> str:
    """The topic up to the device's name, or all of it where only the payload has the name.

    >>> home_of("tele/bench3/SENSOR", "bench3", "tasmota", "Power"), home_of("gw/1/alarm", "meter", "json", "low")
    ('bench3', 'gw/1')
    """
    levels = topic.split("/")
    if family in _ONE_SOURCE:
        return levels[0]
    wanted = device.replace(".", "/").split("/") if family == "home-assistant" else device.split("/")
    remaining = iter(enumerate(levels, 1))
    ends = [next((end for end, level in remaining if level == part), 0) for part in wanted]
    if all(ends):
        levels = levels[: ends[-1]]
    elif levels[-1] == attribute.rpartition(".")[2]:
        levels.pop()
    return "/".join(level for level in levels if level in wanted or level.lower() not in _CHANNELS)
