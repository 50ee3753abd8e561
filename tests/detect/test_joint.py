import random

import numpy as np
import pytest

from quadwatch.detect.joint.roster import MAX_CHANNELS
from quadwatch.domain.commands import ClearJoint, ForgetDevice, RegroupJoint, TuneJoint
from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings
from support.combinations import INTRUSION, ROOM, machine, room
from support.traffic import MONDAY, merged, message, opened, run_online, times


class Run:
    def __init__(self, *streams, **settings):
        self.settings = Settings(**{"timezone": "UTC", "joint_method": "default"} | settings)
        self.decoder, self.pipeline = Decoder(self.settings), Pipeline(self.settings, {}.__getitem__)
        self.incidents, self.history = [], []
        self.feed(*streams)

    def feed(self, *streams):
        items = merged(*streams)
        output = self.pipeline.process(
            [event for item in items for event in (self.decoder.decode(item) if isinstance(item, Message) else [item])]
        )
        assert not self.pipeline.detectors.failures
        self.incidents += output.incidents
        self.history += output.history
        return self

    @property
    def joint(self):
        return self.pipeline.detectors.joint

    @property
    def combinations(self):
        return [incident for incident in opened(self.incidents) if incident.kind == "combination"]


def command(time, kind, **arguments):
    if kind is TuneJoint:
        return [kind(time, "ada", arguments.pop("target"), arguments)]
    return [kind(time, "ada", **arguments)]


def test_a_combination_of_normal_readings_is_caught_only_together():
    traffic = room(11, unseen=INTRUSION)
    assert run_online(traffic).incidents == [], "it is off until it is asked for"
    run = Run(traffic)
    (incident,) = opened(run.incidents)
    assert (incident.kind, incident.risk, incident.zone) == ("combination", "medium", ROOM)
    assert f"{ROOM}/motion" in incident.devices
    assert "occupancy false" in incident.summary
    assert INTRUSION[0] <= incident.updated_at <= INTRUSION[0] + 1.5 * HOUR
    assert run.incidents[-1].status == "resolved"
    assert run.incidents[-1].ends_at < INTRUSION[1]


def test_the_score_reaches_the_risk_model():
    history = np.concatenate(Run(room(11, unseen=INTRUSION)).history)
    during = (history["time"] > INTRUSION[0] + HOUR) & (history["time"] < INTRUSION[1])
    day_before = (history["time"] > INTRUSION[0] - DAY) & (history["time"] < INTRUSION[0])
    assert history["joint"][during].min() > 0.5 > np.quantile(history["joint"][day_before], 0.95)


def test_a_motion_sensor_that_reports_only_changes_keeps_its_value():
    traffic, last = [], None
    for each in room(11, unseen=INTRUSION):
        if not each.topic.endswith("motion") or each.payload != last:
            traffic.append(each)
            last = each.payload if each.topic.endswith("motion") else last
    assert len(Run(traffic).combinations) == 1


@pytest.mark.sampled(2)
@pytest.mark.parametrize("method", ["default", "fuzzy-art"])
@pytest.mark.parametrize("member", ["motion", "climate", "lamp"])
def test_a_member_that_dies_or_joins_is_no_anomaly(member, method):
    def is_heard(each):
        return not (each.topic.endswith(member) and MONDAY + 9 * DAY + 7.7 * HOUR < each.received < MONDAY + 10.5 * DAY)

    newcomer = [message(time, f"{ROOM}/plug", {"power": time % 7000}) for time in times(2, 3600, MONDAY + 9 * DAY)]
    assert Run(filter(is_heard, room(11)), newcomer, joint_method=method).combinations == []


@pytest.mark.parametrize("minutes", [1, 5, 15])
def test_a_machine_state_never_seen_names_the_readings_that_clash(minutes):
    (incident,) = Run(machine(10, jammed=INTRUSION), joint_interval_minutes=minutes).combinations
    assert {piece.attribute: piece.observed for piece in incident.evidence} == {"pump": True, "valve": "closed"}


def test_fuzzy_art_names_the_device_in_a_new_state():
    (incident,) = Run(machine(10, jammed=INTRUSION), joint_method="fuzzy-art").combinations
    assert incident.devices == ("campus/alder/plant/unit",)
    assert incident.evidence[0].detector == "fuzzy_art_device"


def test_fuzzy_art_names_the_member_that_puts_a_zone_in_a_new_state():
    (incident,) = Run(room(10, unseen=INTRUSION), joint_method="fuzzy-art").combinations
    assert incident.evidence[0].detector == "fuzzy_art_zone"
    assert (incident.zone, incident.devices) == (ROOM, (f"{ROOM}/motion",))


def test_fuzzy_art_names_the_zone_that_puts_a_building_in_a_new_state():
    others = [room(10, name=f"campus/alder/10{number}") for number in (2, 3)]
    incident = Run(room(10, empty=INTRUSION), *others, joint_method="fuzzy-art").combinations[0]
    assert INTRUSION[0] <= incident.starts_at < INTRUSION[0] + HOUR
    assert (incident.zone, incident.evidence[0].detector) == (ROOM, "fuzzy_art_building")


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("commands", "count"),
    [
        ([(TuneJoint, {"target": ROOM, "paused": True})], 0),
        ([(TuneJoint, {"target": f"{ROOM}/motion", "paused": True})], 0),
        ([(TuneJoint, {"target": ROOM, "paused": True}), (TuneJoint, {"target": "campus/alder", "paused": False})], 1),
        ([(TuneJoint, {"target": "", "paused": True}), (TuneJoint, {"target": ROOM, "paused": False})], 1),
        ([(TuneJoint, {"target": ROOM, "interval_minutes": 10})], 1),
        ([(ClearJoint, {"target": ROOM})], 0),
        ([(ClearJoint, {"target": f"{ROOM}/motion"})], 0),
        ([(ClearJoint, {"target": "campus/birch"})], 1),
        ([(RegroupJoint, {"target": f"{ROOM}/motion", "zone": "hall"})], 0),
        ([(ForgetDevice, {"device": f"{ROOM}/motion"})], 0),
    ],
)
def test_controls_act_without_a_restart(commands, count):
    events = [command(MONDAY + 8.9 * DAY, name, **arguments)[0] for name, arguments in commands]
    assert len(Run(room(10, unseen=INTRUSION), events).combinations) == count


def test_regrouping_joins_devices_of_different_zones_and_can_be_undone():
    traffic = room(10, unseen=INTRUSION)
    for each in traffic:
        each.topic = each.topic.replace(f"{ROOM}/motion", "security/7/motion")
    assert Run(traffic).combinations == []
    run = Run(traffic, command(MONDAY + HOUR, RegroupJoint, target="security", zone=ROOM))
    assert len(run.combinations) == 1
    run.feed(command(MONDAY + 10 * DAY, RegroupJoint, target="security", zone=None))
    assert run.joint.state.controls.groups == {}


def test_a_low_vigilance_lets_fuzzy_art_accept_the_state():
    tuning = command(MONDAY + 9 * DAY, TuneJoint, target="campus", vigilance=0.3)
    assert Run(room(10, unseen=INTRUSION), tuning, joint_method="fuzzy-art").combinations == []


@pytest.mark.sampled(1)
@pytest.mark.parametrize("method", ["default", "fuzzy-art", "stacking"])
def test_a_restart_changes_nothing(method):
    traffic = merged(
        room(10, unseen=INTRUSION), machine(10), command(MONDAY + DAY, TuneJoint, target=ROOM, vigilance=0.8)
    )
    whole, cut = Run(traffic, joint_method=method), Run(traffic[:-500], joint_method=method)
    saved = cut.joint.dump()
    cut.joint.__init__(cut.pipeline.site)
    cut.joint.load(saved)
    cut.feed(traffic[-500:])
    assert cut.incidents == whole.incidents != []
    assert cut.joint.dump() == whole.joint.dump()


def test_another_method_starts_anew_and_keeps_the_controls():
    before = Run(room(1), command(MONDAY + HOUR, TuneJoint, target=ROOM, paused=True))
    after = Run(joint_method="fuzzy-art")
    after.joint.load(before.joint.dump())
    assert after.joint.state.roster.panels == {}
    assert after.joint.state.controls.tunings[ROOM].paused


def test_a_single_series_is_left_alone():
    run = Run([message(time, "lab/1/probe", {"value": time % 977, "battery": time % 91}) for time in times(1)])
    assert run.joint.judge.learned.panels == {}


def test_a_large_zone_is_judged_in_parts_at_different_minutes():
    body = {f"reading{number}": 1 for number in range(5)}
    run = Run([message(time, f"flat/{number}", body) for time in times(0.02) for number in range(300)])
    panels = run.joint.state.roster.panels.values()
    assert max(len(panel.serials) for panel in panels) <= MAX_CHANNELS
    assert len({panel.due for panel in panels}) == 5


@pytest.mark.sampled(1)
@pytest.mark.parametrize("method", ["default", "fuzzy-art", "stacking"])
def test_any_mix_of_values_and_commands_keeps_the_roster_whole(method):
    rng, items = random.Random(method), []
    values = [0, 1, 2.5, -1e300, 1e300, 2**62, True, False, *"abcdefgh"]
    for time in times(3, 120):
        device = f"b/{rng.randrange(2)}/{rng.randrange(3)}"
        items.append(message(time, device, {f"r{rng.randrange(16)}": rng.choice(values) for _ in range(4)}))
        if rng.random() < 0.02:
            items += rng.choice(
                [
                    command(time, ForgetDevice, device=device),
                    command(time, ClearJoint, target=rng.choice([device, "b/0"])),
                    command(time, RegroupJoint, target=device, zone=rng.choice(["b/0", "c", None])),
                    command(
                        time, TuneJoint, target=device, paused=rng.random() < 0.3, interval_minutes=rng.choice([1, 7])
                    ),
                ]
            )
    run = Run(items, joint_method=method)
    roster = run.joint.state.roster
    seated = sorted(slot for panel in roster.panels.values() for slot in panel.slots.tolist())
    assert seated == sorted(slot for feed in roster.feeds.values() for slot in feed.slots.values() if slot >= 0)
    run.feed(*(command(MONDAY + 3 * DAY, ForgetDevice, device=name) for name in list(run.pipeline.site.devices)))
    assert (roster.panels, roster.words, roster.filling, run.joint.zone_scores) == ({}, {}, {}, {})
    assert len(roster.free) == len(roster.table)
