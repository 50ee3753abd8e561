"""The five rules of `domain/dangers.py`, after each step of random sequences of events."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from quadwatch.domain import commands
from quadwatch.domain.adjustments import Adjustment
from quadwatch.domain.corrections import Merge
from quadwatch.domain.times import MINUTE
from quadwatch.operations.notify import silences
from quadwatch.operations.notify.channel import Channel
from quadwatch.operations.notify.deliveries import Deliveries
from quadwatch.operations.notify.receiver import Undelivered
from quadwatch.operations.notify.sender import Sender
from quadwatch.operations.verdicts.service import verdict_on
from support.desk import Desk, receivers
from support.traffic import message

WORDS = {"smoke": "smoke", "water_leak": "a leak", "gas_alarm": "gas alarm"}
ESCALATES_AFTER = 5 * MINUTE
SAFETY = {"category": "safety", "to": "fire", "escalate_to": "manager", "escalate_after": "5m"}
OTHER_ROUTES = [{"category": "security", "to": "guards"}, {"building": "elm", "to": "guards"}]

detectors = st.sampled_from(["campus/alder/1/a", "campus/alder/1/b", "campus/alder/2/c", "campus/birch/1/d"])
picks = st.integers(0, 20)


@dataclass
class Danger:
    began: float
    heard_at: float | None = None  # when it was no longer silenced
    is_answered: bool = False
    is_dismissed: bool = False
    was_silenced: bool = False


class Site(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.patch = Path(mkdtemp()), pytest.MonkeyPatch()
        dispatch, self.desk = Deliveries._dispatch, Desk(self.folder / "data", self.patch)
        self.patch.setattr(Deliveries, "_dispatch", dispatch)
        for module in ("sender", "deliveries"):
            self.patch.setattr(f"quadwatch.operations.notify.{module}.time", self.desk)
        self.patch.setattr(Sender, "send_in_order", Sender._send)
        self.patch.setattr(Channel, "send", lambda channel, payload: self.deliver(channel.name, json.loads(payload)))
        self.notifications, self.alerts, self.failing, self.failed_at = [], [], {}, 0.0
        self.dangers, self.names, self.disarmed, self.confirmed = {}, {}, set(), set()
        self.routes, self.count = [SAFETY], 0
        self.start()

    def teardown(self):
        self.desk.close()
        self.patch.undo()
        shutil.rmtree(self.folder)

    def deliver(self, receiver, notification):
        if receiver in self.failing:
            raise Undelivered("answered", is_final=self.failing[receiver])
        self.notifications.append((self.desk.now, receiver, notification["title"]))

    def start(self):
        rows = "".join(f"*/{name}*,smoke,measured\n" for name in self.disarmed)
        (sheet := self.folder / "inventory.csv").write_text(f"device,attribute,role\n{rows}")
        self.desk.start(**receivers("fire", "guards", "manager"), routes=self.routes, inventory=sheet)
        if step := self.desk.engine.reconcile():
            self.desk.engine.commit(step)
        self.desk.send(commands.ApplySettings(self.desk.now, "ada"))

    def name(self, device):
        return self.names.get(device, device)

    def fresh(self):
        self.count += 1
        return str(self.count)

    def pick(self, number):
        found = self.desk.open()
        return found[number % len(found)] if found else None

    def dangers_in(self, incident):
        series = {(each.cause.subject, each.cause.detail) for each in incident.conditions if not each.is_over}
        return [danger for (device, key), danger in self.dangers.items() if (self.name(device), key) in series]

    @rule(device=detectors, attribute=st.sampled_from(list(WORDS)))
    def danger(self, device, attribute):
        before = self.desk.now
        self.desk.hear(device, **{attribute: True})
        old = self.dangers.get((device, attribute))
        is_anew = any(
            each.starts_at >= before for each in self.desk.open() if self._has(each, self.name(device), attribute)
        )
        if (old is None or old.is_dismissed or is_anew) and not (attribute == "smoke" and device[-1] in self.disarmed):
            self.dangers[device, attribute] = Danger(self.desk.now)

    @rule(device=detectors)
    def clear(self, device):
        self.desk.hear(device, **dict.fromkeys(WORDS, False))
        self.dangers = {series: danger for series, danger in self.dangers.items() if series[0] != device}
        self.desk.wait(MINUTE, step=10)

    @rule(device=detectors, readings=st.sampled_from([{"tamper": True}, {"fault": True}, {"heat": 99}, {"damp": 99}]))
    def other_fault(self, device, readings):
        self.desk.hear(device, **readings)

    @rule()
    def storm(self):
        self.desk.send(*(message(self.desk.now, f"campus/alder/{n % 15}/x{n}", {"tamper": True}) for n in range(60)))

    @rule(number=picks, is_true=st.booleans())
    def verdict(self, number, is_true):
        if incident := self.pick(number):
            self.desk.send(verdict_on(self.desk.db, incident.id, is_true, "ada", "", self.desk.now))
            for danger in self.dangers_in(incident):
                danger.is_dismissed |= not is_true

    @rule(number=picks)
    def acknowledge(self, number):
        if incident := self.pick(number):
            self.desk.acknowledge(incident)
            for danger in self.dangers_in(incident):
                danger.is_answered = True

    @rule(scope=st.sampled_from([{"building": "alder"}, {"kind": "alarm"}, {"attribute": "smoke"}, None]), number=picks)
    def silence(self, scope, number):
        if scope or (incident := self.pick(number)):
            self.desk.silence(self.fresh(), **scope or {"incident": incident.id})

    @rule()
    def silence_for_a_test(self):
        self.desk.silence("test", building="birch", dangers=True, ends_at=self.desk.now + 10 * MINUTE)

    @rule()
    def end_silences(self):
        for silence in silences.active(self.desk.db, self.desk.now):
            self.desk.end_silence(silence.id)

    @rule(device=detectors)
    def never_alert(self, device):
        adjustment = Adjustment(id=self.fresh(), device=self.name(device), alerts="never")
        self.desk.send(commands.Adjust(self.desk.now, "ada", adjustment))

    @rule(device=detectors)
    def rename(self, device):
        old, self.names[device] = self.name(device), f"{device}{self.fresh()}"
        self.desk.send(Merge(self.desk.now, "ada", old, self.names[device]))
        for own, attribute in self.dangers:
            if own == device:
                self.dangers[own, attribute] = Danger(self.desk.now)

    @rule(route=st.sampled_from(OTHER_ROUTES))
    def reload_with_another_route(self, route):
        self.routes = [SAFETY] if route in self.routes else [route, *self.routes]
        self.desk.engine.checkpoint()
        self.start()

    @rule()
    def reload_with_or_without_a_row_that_disarms(self):
        self.clear("campus/birch/1/d")
        self.disarmed ^= {"d"}
        self.confirmed.clear()
        self.desk.engine.checkpoint()
        self.start()

    @precondition(lambda self: self.disarmed)
    @rule()
    def confirm(self):
        self.desk.send(commands.ConfirmDisarmed(self.desk.now, "ada", self.name("campus/birch/1/d"), "smoke"))
        self.confirmed = set(self.disarmed)

    @rule()
    def kill_and_restart(self):
        self.start()

    @rule(receiver=st.sampled_from(["fire", "manager", "default"]), is_final=st.booleans())
    def receiver_fails(self, receiver, is_final):
        self.failing, self.failed_at = {receiver: is_final}, self.desk.now

    @rule(minutes=st.sampled_from([1, 3, 7]))
    def wait(self, minutes):
        self.desk.wait(minutes * MINUTE, step=20)

    @invariant()
    def five_rules(self):
        self.desk.wait(45, step=5)
        self.alerts += self.desk.alerts()
        now, in_force = self.desk.now, silences.active(self.desk.db, self.desk.now)
        for (device, attribute), danger in self.dangers.items():
            if danger.is_dismissed:
                continue
            name, title = self.name(device), f"{self.name(device).rpartition('/')[2]} reports"
            (incident,) = [
                each
                for each in self.desk.open()
                if danger in self.dangers_in(each) and self._has(each, name, attribute)
            ]
            assert incident.risk == "high" and WORDS[attribute] in incident.conditions[0].summary, "rule 2"
            if "birch" in device and any(each.id == "test" for each in in_force):
                if danger.heard_at is None and danger.began > self._test_began(in_force):
                    assert not [each for each in self.alerts if each["id"] == incident.id], "rule 3"
                danger.was_silenced = True
                continue
            danger.heard_at = danger.heard_at or now
            if danger.was_silenced and now == danger.heard_at:
                continue  # the silence may only just have ended
            assert any(each["id"] == incident.id and each["risk"] == "high" for each in self.alerts), "rules 1 and 3"
            told = {
                to
                for at, to, text in self.notifications
                if at >= danger.began - 1 and title in text and WORDS[attribute] in text
            }
            assert told, "rule 5"
            assert "fire" in told or self.failed_at, "rule 1"
            if now > danger.heard_at + ESCALATES_AFTER + MINUTE and not (danger.is_answered or danger.was_silenced):
                sent = self.desk.db.execute(
                    "SELECT 1 FROM tellings WHERE incident = ? AND why = 'escalation'", (incident.id,)
                )
                assert sent.fetchone() and ("manager" in told or self.failed_at), "rule 1"
        if self.disarmed - self.confirmed:
            problems = self.desk.engine.pipeline.disarming.unconfirmed()
            assert [(each.device, each.attribute) for each in problems] == [(self.name("campus/birch/1/d"), "smoke")], (
                "rule 4"
            )

    @staticmethod
    def _has(incident, name, attribute):
        return any((each.cause.subject, each.cause.detail) == (name, attribute) for each in incident.conditions)

    @staticmethod
    def _test_began(in_force):
        return next(each.starts_at for each in in_force if each.id == "test")


TestFiveRules = Site.TestCase
TestFiveRules.settings = settings(
    max_examples=40, stateful_step_count=30, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
)
