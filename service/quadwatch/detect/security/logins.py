"""A login from a new address, or with a new client id.

Only a login that has kept to its habits is judged. After a power cut devices come back with new leases and ids, so
a novelty waits until it is plain whether a crowd came with it.
"""

from zlib import crc32

from msgspec import Struct, field

from quadwatch.detect.security.suspicion import Grade, Suspicion, network, quoted, trace
from quadwatch.domain.broker import ClientEvent
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY, HOUR

MAX_LOGINS, MAX_MARKS, MAX_WAITING = 50_000, 300_000, 100
MAX_IDS = 1_000  # of one login, so that its random ids do not displace the marks of others
SETTLED_AFTER, SETTLED_USES = 2 * DAY, 20  # with nothing new; either will do
SHARED_FROM = 4  # addresses: a login that many devices use gains members, so only a new network counts
WAIT = 20.0  # seconds
GUESSED_FROM = 10  # refusals of the same address just before
FAMILIAR_AFTER = HOUR


class Habit(Struct, array_like=True, gc=False):
    """Of one login's addresses, networks or ids."""

    size: int = 0
    grew_at: float = 0.0
    uses: int = 0  # since then

    def is_broken(self, is_new: bool, now: float, needs_repeat: bool) -> bool:
        if not is_new:
            self.uses += 1
            return False
        has_held = self.uses > 0 or (self.size == 1 and not needs_repeat)
        is_settled = self.uses >= SETTLED_USES or (has_held and now - self.grew_at >= SETTLED_AFTER)
        self.size, self.grew_at, self.uses = self.size + 1, now, 0
        return is_settled


class Login(Struct, array_like=True, gc=False):
    seen_at: float = 0.0
    addresses: Habit = field(default_factory=Habit)
    networks: Habit = field(default_factory=Habit)
    ids: Habit = field(default_factory=Habit)
    client_id: str = ""  # the last


class Novelty(Struct):
    time: float
    login: str
    client_id: str
    address: bool
    network: bool
    id: bool  # it is new, whether or not the login keeps to its ids
    refusals: int
    is_beside_usual: bool  # the login's last client is still connected

    def suspicion(self) -> Suspicion:
        origin = "from a new network" if self.network else "from a new address" if self.address else ""
        how = " ".join(filter(None, [origin, f"with the new client id {quoted(self.client_id)}" * self.id]))
        who = f"the login {quoted(self.login)}" if self.login else "a client with no login"
        text = f"{who} connected {how}" + (f", after {self.refusals} refusals" if self.refusals > 1 else "")
        is_gross = self.refusals >= GUESSED_FROM or (self.network and self.id and self.is_beside_usual)
        grade = Grade.GROSS if is_gross and self.login and self.address else Grade.ODD
        usual = "the same addresses and ids" if self.id else "the same addresses"
        advice = "whether the device was moved or replaced; if not, change its password"
        names = self.login, self.client_id
        return Suspicion(Kind.NEW_LOGIN, grade, text, usual, advice, self.time, 1, 0, quoted(names[0]), names, names[0])


class Logins(Struct):
    known: dict[str, Login] = {}  # in all three, what was used longest ago is first
    marks: dict[int, float] = {}  # for each login's addresses, networks and ids: when it was last used
    sources: dict[int, tuple[float, float]] = {}  # for each trace: its first and last login
    waiting: list[Novelty] = []

    def is_familiar(self, source: int, now: float) -> bool:
        return source in self.sources and now - self.sources[source][0] >= FAMILIAR_AFTER

    def connect(self, event: ClientEvent, now: float, refusals: int, is_beside_usual: bool, any_id: bool) -> None:
        login = self.known[event.login] = self.known.pop(event.login, Login())
        if len(self.known) > MAX_LOGINS:
            del self.known[next(iter(self.known))]
        source, is_shared = trace(event.address), login.addresses.size >= SHARED_FROM or not event.login
        self.sources[source] = self.sources.pop(source, (now,))[0], now
        is_new_address = self._mark(f"a{source} {event.login}", now)
        is_new_network = self._mark(f"n{trace(network(event.address))} {event.login}", now)
        has_ids = not any_id and login.ids.size < MAX_IDS
        is_new_id = has_ids and self._mark(f"i{event.login}\0{event.client_id}", now)
        by_network = login.networks.is_broken(is_new_network, now, needs_repeat=False)
        by_address = login.addresses.is_broken(is_new_address, now, needs_repeat=False) and not is_shared
        by_id = login.ids.is_broken(is_new_id, now, needs_repeat=True) and not is_shared
        is_guessed = is_new_address and refusals >= GUESSED_FROM and login.addresses.size > 1
        login.seen_at, login.client_id = now, event.client_id
        if (by_network or by_address or by_id or is_guessed) and len(self.waiting) < MAX_WAITING:
            news = is_new_address, by_network, is_new_id
            self.waiting.append(Novelty(now, event.login, event.client_id, *news, refusals, is_beside_usual))

    def take_due(self, now: float, in_crowd: bool) -> list[Novelty]:
        due = [each for each in self.waiting if now - each.time >= WAIT]
        self.waiting = self.waiting[len(due) :]
        return [each for each in due if not in_crowd or each.refusals >= GUESSED_FROM or (each.network and each.id)]

    def forget_old(self, before: float) -> None:
        self.known = {name: login for name, login in self.known.items() if login.seen_at > before}
        self.marks = {mark: time for mark, time in self.marks.items() if time > before}
        self.sources = {source: times for source, times in self.sources.items() if times[1] > before}

    def _mark(self, text: str, now: float) -> bool:
        """Answers whether it is new."""
        mark = crc32(text.encode())
        is_new = self.marks.pop(mark, None) is None
        self.marks[mark] = now
        if len(self.marks) > MAX_MARKS:
            del self.marks[next(iter(self.marks))]
        return is_new
