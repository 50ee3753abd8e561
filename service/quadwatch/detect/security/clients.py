"""Each client id's connections: two clients that fight over it, or one that keeps reconnecting."""

from collections import Counter

from msgspec import Struct, field

from quadwatch.detect.fading import Fading
from quadwatch.detect.security.surge import ACCEPT_AFTER
from quadwatch.detect.security.suspicion import Grade, Suspicion, quoted, trace
from quadwatch.domain.broker import Activity, ClientEvent
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY, HOUR, MINUTE, duration

MAX_CLIENTS = 100_000
FADES_OVER = 10 * MINUTE
CLASH_FROM = 3.5  # contested takeovers; a device that restarts takes over its own session once
CONTESTED_WITHIN = 10.0  # seconds: from the same address, only a session this young shows a rival
RECONNECTS_FROM, TIMES_USUAL = 10.0, 4.0
YOUNG_RECONNECTS_FROM, YOUNG_FOR = 40.0, HOUR  # until its own pace is known
ORDERLY = 0.25  # the weight of a connection that follows a proper goodbye, as scripts and sleeping sensors give
REPORT_EVERY = MINUTE
FORGET_AFTER = 7 * DAY


class Client(Struct, array_like=True, gc=False):
    first_seen: float
    connected_at: float = 0.0
    login: str = ""
    source: int = 0  # the trace of its address
    is_stranger: bool = False  # that address was new
    ending: Activity | None = None  # of its last connection; None while that is open
    pace: Fading = field(default_factory=Fading)
    clashes: Fading = field(default_factory=Fading)
    usual: float = 0.0  # the highest pace
    top: float = 0.0  # the highest that is not yet learned
    top_since: float = 0.0
    calm_at: float = 0.0
    reported: float = 0.0


class Clients(Struct):
    known: dict[str, Client] = {}  # the one that connected longest ago is first
    open: int = 0

    def connect(self, event: ClientEvent, now: float, is_stranger: bool, is_settled: bool) -> Suspicion | None:
        """`is_settled` says that the site has been watched long enough to know its restless clients."""
        client = self.known.pop(event.client_id, None) or Client(now, ending=Activity.DISCONNECT, top_since=now)
        self.known[event.client_id] = client
        if len(self.known) > MAX_CLIENTS:
            self.open -= self.known.pop(next(iter(self.known))).ending is None
        source, rival, ending = trace(event.address), client.login, client.ending
        is_other = (source, event.login) != (client.source, client.login)
        is_contested = ending in (None, Activity.TAKEN_OVER) and (
            is_other or now - client.connected_at < CONTESTED_WITHIN
        )
        if client.pace.add(0, now, FADES_OVER) + client.clashes.add(0, now, FADES_OVER) < 1 + client.usual:
            client.calm_at = now
        self.open += ending is not None
        client.connected_at, client.login, client.source = now, event.login, source
        client.is_stranger, client.ending = is_stranger, None
        if is_contested:
            return _clash(client, event, rival, now)
        return _reconnect(client, event, now, ending is Activity.DISCONNECT, is_settled)

    def end(self, event: ClientEvent) -> None:
        client = self.known.get(event.client_id)
        if client and client.ending is None and trace(event.address) in (0, client.source):
            client.ending = event.activity
            self.open -= 1

    def lose_track(self) -> None:
        """The broker restarted or was out of sight, so what is open is not known, and all may reconnect."""
        for client in self.known.values():
            client.ending, client.pace.count = client.ending or Activity.DISCONNECT, 0.0
        self.open = 0

    def opened_since(self, time: float) -> tuple[int, int]:
        """Of the sessions since then that are still open: the most from one address, and from one new address."""
        sources: Counter[tuple[int, bool]] = Counter()
        for client in reversed(self.known.values()):
            if client.connected_at < time:
                break
            sources[client.source, client.is_stranger] += client.ending is None
        return max(sources.values(), default=0), max((n for (_, is_new), n in sources.items() if is_new), default=0)

    def forget_old(self, now: float, keep_for: float) -> None:
        for name, client in list(self.known.items()):
            if now - client.connected_at >= keep_for:
                client.source = 0
            if client.ending and now - client.connected_at >= FORGET_AFTER:
                del self.known[name]


def _clash(client: Client, event: ClientEvent, rival: str, now: float) -> Suspicion | None:
    count = client.clashes.add(1, now, FADES_OVER)
    if count < CLASH_FROM or not _is_due(client, now):
        return None
    grade, who, advice = Grade.ODD, "two clients", "whether one device's settings were copied to another"
    if rival != event.login:
        grade, who = Grade.GROSS, f"the logins {quoted(rival)} and {quoted(event.login)}"
        advice = "which of the two logins the id belongs to"
    text = f"{who} keep taking the client id {quoted(event.client_id)} from each other, {count:.0f} times"
    usual, names = "one client for each id", (event.client_id,)
    return Suspicion(Kind.ID_CLASH, grade, text, usual, advice, client.calm_at, count, 0, quoted(names[0]), names)


def _reconnect(client: Client, event: ClientEvent, now: float, is_orderly: bool, is_settled: bool) -> Suspicion | None:
    pace, is_young = client.pace.add(ORDERLY if is_orderly else 1, now, FADES_OVER), now - client.first_seen < YOUNG_FOR
    is_learning = is_young and (is_orderly or not is_settled)
    is_odd = pace >= (YOUNG_RECONNECTS_FROM if is_learning else max(RECONNECTS_FROM, TIMES_USUAL * client.usual))
    if is_odd and now - client.calm_at >= ACCEPT_AFTER:
        client.usual, is_odd = pace, False
    if is_odd or now - client.reported < HOUR:
        client.top = 0.0
    elif is_learning:
        client.usual = max(client.usual, pace)
    else:  # learned an hour late, so that a bout does not raise its own bar
        if now - client.top_since >= HOUR:
            client.usual, client.top, client.top_since = max(client.usual, client.top), 0.0, now
        client.top = max(client.top, pace)
    if not (is_odd and _is_due(client, now)):
        return None
    count, name = pace / ORDERLY if is_orderly else pace, quoted(event.client_id)
    text = f"the client {name} keeps reconnecting, about {count:.0f} times in {duration(FADES_OVER)}"
    usual = "a steady connection" if client.usual < 2 or is_young else "less than a quarter of that"
    advice, names = "its power and its network link", (event.client_id, event.login)
    figures = client.calm_at, count, client.usual
    return Suspicion(Kind.RECONNECTING, Grade.ODD, text, usual, advice, *figures, name, names, event.login)


def _is_due(client: Client, now: float) -> bool:
    if is_due := now - client.reported >= REPORT_EVERY:
        client.reported = now
    return is_due
