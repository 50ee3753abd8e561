"""Finds attacks on the broker and on the topic tree.

Each watch counts one kind of event, learns what is usual, and grades a deviation by plain rules: faint, odd or gross.
The model then weighs all the counts together. Where it names that watch's attack, the grade goes up by one. So a
gross case needs no model, and the model alone pages no one.

An ordinary message costs two additions. The rest runs only for what a broker reports, for a rejection, for a new
series, and once a minute.
"""

from collections.abc import Iterable

from quadwatch.detect.contract import Detector, Result, Site, mark
from quadwatch.detect.security import model
from quadwatch.detect.security.backdrop import CROWD_WITHIN, FADES_OVER, ODDITIES
from quadwatch.detect.security.findings import DETECTOR, finding
from quadwatch.detect.security.logins import Novelty
from quadwatch.detect.security.malformed import BAD_PACKET
from quadwatch.detect.security.surge import Surge
from quadwatch.detect.security.suspicion import Grade, Suspicion, trace
from quadwatch.detect.security.watches import Watches
from quadwatch.domain.broker import CLIENTS, UPTIME, WAITING_SOCKETS, Activity, ClientEvent
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry, Event, Link, Rejected
from quadwatch.domain.findings import Finding
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY, HOUR, MINUTE

LEARNING = 15 * MINUTE  # until then only gross cases count, and new topics not at all
TOPICS_LEARNING = 65 * MINUTE  # hourly meters must have spoken once
RECOVERY = 5 * MINUTE  # after a restart or a gap, clients come back and a backlog arrives
SURE_FROM = {"low": 0.98, "normal": 0.9, "high": 0.75}  # the model's chance of an attack, by sensitivity
MAX_REPORTS = 20  # of single clients, in a minute


class Security(Detector[Watches]):
    name = DETECTOR
    state_type = Watches

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._own_logins = {site.settings.username, site.settings.block_username}  # they make up an id for each task

    def observe(self, entry: Entry, device: Device) -> None:
        backdrop = self.state.backdrop
        backdrop.messages += 1
        backdrop.bytes += entry.size

    def see_oddities(self, found: Iterable[Result], now: float) -> None:
        """What the other detectors made of one message."""
        if any(isinstance(each, Finding) and each.kind in ODDITIES for each in found):
            self.state.backdrop.oddities.add(1, now, FADES_OVER)

    def see_new_series(self, entry: Entry) -> list[Result]:
        state = self.state
        if state.watched < LEARNING:
            return []
        return self._stir(entry.time, state.sprays.see(entry, self.site.devices[entry.device]))

    def see_rejected(self, event: Rejected) -> list[Result]:
        return self._stir(event.time, self.state.malformed.see(event.time, event.topic, event.reason))

    def see_broker(self, entry: Entry) -> list[Result]:
        self.state.hears_broker = True
        if entry.rows[0].activity is None:
            self._count({row.attribute: float(row.value) for row in entry.rows}, entry.time)
            return []
        found = self._client_event(ClientEvent.of(entry.rows), entry.time)
        for each in found:
            if isinstance(each, Finding):
                mark(entry.rows[0], each.score, each.risk)
        return found

    def apply(self, event: Event) -> None:
        if isinstance(event, Link):
            self._recover(event.time)

    def tick(self, now: float) -> list[Result]:
        state, found = self.state, []
        passed = min(now - state.ticked_at, HOUR) if state.ticked_at else 0.0
        state.ticked_at = now
        if state.backdrop.minutes or state.backdrop.messages or state.is_stirred:
            state.watched += passed
            state.backdrop.end_minute()
        if state.hears_broker:
            state.broker_watched += passed
            found += self._judge_connections(now)
        if state.is_stirred:
            found += self._judge_surges(now)
            for surge, is_learning in zip(state.surges, self._learning(), strict=True):
                surge.end_minute(is_learning)
            state.is_stirred, state.refusals.top_rush = False, 0.0
        if now % HOUR == 0:
            self._end_hour(now)
        return found

    def chance_of(self, kind: Kind, now: float, novelty: Novelty | None) -> float:
        if (attacks := model.shipped()) is None:
            return 0.0
        return attacks.chances(self.state.measures(now, self.site.calendar.slot(now), kind, novelty))[kind]

    def _client_event(self, event: ClientEvent, now: float) -> list[Result]:
        state, source = self.state, trace(event.address)
        if event.activity is Activity.CONNECT:
            return self._report_client(self._connect(event, now, source), now)
        if event.activity is Activity.DISGUISED_CONNECT:
            text, advice = "a client connected under a name that imitates the broker's log", "the broker's own log"
            disguise = Suspicion(Kind.NEW_LOGIN, Grade.ODD, text, "plain names", advice, now, 1, 0)
            return self._report_client(disguise, now)
        if event.activity is Activity.LOGIN_REFUSED and not event.login:
            return self._stir(now, state.refusals.refuse(now, source, state.logins.is_familiar(source, now)))
        state.clients.end(event)
        if event.activity is Activity.BAD_PACKET:
            return self._stir(now, state.malformed.see(now, "", BAD_PACKET))
        return []

    def _connect(self, event: ClientEvent, now: float, source: int) -> Suspicion | None:
        state, known = self.state, self.state.clients.known
        is_stranger, client = not state.logins.is_familiar(source, now), known.get(event.client_id)
        login = state.logins.known.get(event.login)
        state.backdrop.connect(now, login is not None and now - login.seen_at > CROWD_WITHIN, is_stranger)
        usual = known.get(login.client_id) if login else None
        is_beside_usual = usual is not None and usual is not client and usual.ending is None
        refusals = state.refusals.admit(now, source)
        state.logins.connect(event, now, refusals, is_beside_usual, any_id=event.login in self._own_logins)
        return state.clients.connect(event, now, is_stranger, is_settled=state.broker_watched >= DAY)

    def _report_client(self, suspicion: Suspicion | None, now: float) -> list[Result]:
        if suspicion is None or (self.state.reports >= MAX_REPORTS and suspicion.grade < Grade.GROSS):
            return []
        self.state.reports += 1
        return [finding(self.site, suspicion, now)] if self.state.reports <= 2 * MAX_REPORTS else []

    def _count(self, counters: dict[str, float], now: float) -> None:
        state = self.state
        if counters.get(UPTIME, state.uptime) < state.uptime:
            self._recover(now)
        state.uptime = counters.get(UPTIME, state.uptime)
        state.idle.counted, state.idle.waiting = counters.get(CLIENTS), counters.get(WAITING_SOCKETS, 0.0)

    def _recover(self, now: float) -> None:
        state = self.state
        state.recovering_until, state.ticked_at, state.uptime = now + RECOVERY, 0.0, 0.0
        state.idle.counted, state.idle.waiting = None, 0.0
        state.clients.lose_track()

    def _stir(self, now: float, is_urgent: bool) -> list[Result]:
        self.state.is_stirred = True
        return self._judge_surges(now) if is_urgent else []

    def _learning(self) -> tuple[bool, bool, bool]:
        """For each of the surges."""
        state = self.state
        return state.broker_watched <= LEARNING, state.watched <= TOPICS_LEARNING, state.watched <= LEARNING

    def _judge_surges(self, now: float) -> list[Result]:
        state, found = self.state, []
        is_recovering = now < state.recovering_until
        spray = state.sprays.suspicion(self.site.devices.values())
        suspicions = state.refusals.suspicion(), spray, state.malformed.suspicion()
        for suspicion, surge, is_learning in zip(suspicions, state.surges, self._learning(), strict=True):
            if suspicion and (suspicion.grade is Grade.GROSS or not (is_learning or is_recovering)):
                found += self._weigh(suspicion, now, surge=surge)
            elif is_recovering and not is_learning and not surge.alarm_since and now % MINUTE == 0:
                surge.level, surge.top, surge.episode = 0.0, 0.0, None  # a backlog is neither a surge nor usual
        return found

    def _judge_connections(self, now: float) -> list[Result]:
        state, found = self.state, []
        new_topics, is_learning = state.sprays.readings(now), state.broker_watched <= LEARNING
        state.idle.measure(now, state.clients.open, len(self.site.devices), new_topics, is_learning)
        if suspicion := state.idle.suspicion(now, state.crowding()[1]):
            found += self._weigh(suspicion, now)
        if state.logins.waiting:
            in_crowd = now < state.recovering_until or state.backdrop.in_crowd(now)
            for novelty in state.logins.take_due(now, in_crowd)[:MAX_REPORTS]:
                found += self._weigh(novelty.suspicion(), now, novelty=novelty)
        state.reports = 0
        return found

    def _weigh(
        self, suspicion: Suspicion, now: float, surge: Surge | None = None, novelty: Novelty | None = None
    ) -> list[Result]:
        chance = self.chance_of(suspicion.kind, now, novelty)
        if surge and surge.episode:
            chance = surge.episode.chance = max(chance, surge.episode.chance)
        is_sure = chance >= SURE_FROM[self.site.settings.sensitivity]
        if suspicion.grade is Grade.FAINT and not is_sure:
            return []
        found = finding(self.site, suspicion, now, chance if is_sure else None)
        if surge:
            surge.note_alarm(now, pages=is_sure or found.risk == "high")
        return [found]

    def _end_hour(self, now: float) -> None:
        state = self.state
        for surge in state.surges:
            surge.end_hour(now)
        state.idle.end_hour()
        if now % DAY == 0:
            keep_for = max(self.site.settings.retention_days - 1, 0) * DAY  # the next such hour is a day away
            state.logins.forget_old(now - keep_for)
            state.clients.forget_old(now, keep_for)
