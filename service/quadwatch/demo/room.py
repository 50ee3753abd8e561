"""What really goes on in one room.

Everything is a function of the seed and the time, so a recorded past and a later live run join without a seam.
"""

from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo
from functools import lru_cache
from math import exp, sin, tau
from random import Random

from quadwatch.domain.times import DAY, HOUR, MINUTE

SILENT, MEETING, GATHERING = ACTIVITIES = ("silent", "convo/meeting", "gathering")
USERS = ("User1", "User2")
OPENS, CLOSES = 8, 19
SLOTS = 5
OUTDOOR_CO2 = 425


@dataclass(frozen=True)
class Session:
    start: float
    end: float
    people: int
    host: str
    brightness: int

    def felt(self, now: float, lag: float) -> float:
        """The head count as the air feels it: it builds up and dies away with this time constant."""
        if now < self.start:
            return 0.0
        return self.people * (exp(-max(now - self.end, 0) / lag) - exp((self.start - now) / lag))


class Room:
    def __init__(self, name: str, seed: int, tz: tzinfo) -> None:
        self.name, self._seed, self._zone = name, seed, tz
        rng = self.random("build")
        self._warmth, self._dampness, self._windows = rng.uniform(20, 21.5), rng.uniform(36, 44), rng.uniform(0.7, 1.3)
        self._phases = [rng.uniform(0, tau) for _ in range(3)]
        self.sessions = lru_cache(4)(self._plan)

    def random(self, *key: object) -> Random:
        return Random(f"{self._seed} {self.name} {key}")

    def day(self, now: float) -> date:
        return datetime.fromtimestamp(now, self._zone).date()

    def hour(self, now: float) -> float:
        local = datetime.fromtimestamp(now, self._zone)
        return local.hour + local.minute / 60

    def session(self, now: float) -> Session | None:
        return next((session for session in self.sessions(self.day(now)) if session.start <= now < session.end), None)

    def activity(self, now: float) -> str:
        session = self.session(now)
        return SILENT if session is None else MEETING if session.people < 6 else GATHERING

    def climate(self, now: float) -> dict[str, float]:
        rng, sessions, session = self.random("climate", now), self.sessions(self.day(now)), self.session(now)
        breath, heat = (sum(each.felt(now, lag) for each in sessions) for lag in (25 * MINUTE, 50 * MINUTE))
        sun, weather = sin((self.hour(now) - 9) / 24 * tau), self._weather(now)
        voices = 0.0 if session is None else 13 + 1.3 * session.people + rng.gauss(0, 1.5)
        return {
            "temperature": round(self._warmth + 0.6 * sun + 0.1 * heat + 0.15 * weather + rng.gauss(0, 0.04), 2),
            "humidity": round(self._dampness - 1.5 * sun + 0.35 * breath + 0.5 * weather + rng.gauss(0, 0.2), 1),
            "co2": round(OUTDOOR_CO2 + 48 * breath + 4 * weather + rng.gauss(0, 5)),
            "sound": round(32 + voices + rng.gauss(0, 0.7), 1),
        }

    def camera(self, now: float) -> dict[str, float]:
        session = self.session(now)
        if session is None:
            return {"people": 0}
        return {"people": session.people - (self.random("camera", now).random() < 0.2)}  # someone is out of view

    def lamp(self, now: float) -> dict[str, float]:
        rng, session = self.random("lamp", now), self.session(now)
        daylight = 150 * self._windows * max(0.0, sin((self.hour(now) - 6) / 24 * tau))
        lux = 2 + daylight + (0 if session is None else 5 * session.brightness)
        return {"illuminance": round(lux * rng.gauss(1, 0.03) + rng.uniform(0, 1), 1)}

    def _weather(self, now: float) -> float:
        periods = (0.23 * DAY, 0.71 * DAY, 2.3 * DAY)
        return sum(sin(now / period * tau + phase) for period, phase in zip(periods, self._phases, strict=True)) / 2

    def _plan(self, day: date) -> list[Session]:
        """The room keeps a timetable: four meetings and a gathering on a workday, two meetings at the weekend."""
        timetable, today = self.random("timetable"), self.random("plan", day)
        opens, largest = datetime.combine(day, time(OPENS), self._zone).timestamp(), timetable.randrange(SLOTS)
        weekend = timetable.sample([slot for slot in range(SLOTS) if slot != largest], 2)
        sessions = []
        for slot in range(SLOTS):
            start = opens + slot * 2 * HOUR + (timetable.uniform(5, 20) + today.uniform(0, 5)) * MINUTE
            end = start + (timetable.uniform(60, 85) + today.uniform(0, 5)) * MINUTE
            people = today.randint(12, 13) if slot == largest else today.randint(3, 4)
            if day.weekday() < 5 or slot in weekend:
                sessions.append(Session(start, end, people, today.choice(USERS), today.choice((70, 80))))
        return sessions
