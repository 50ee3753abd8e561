"""Names, zones and units that change, through the whole pipeline."""

import random

import pytest
from msgspec import msgpack

from quadwatch.domain.commands import ForgetDevice
from quadwatch.domain.corrections import Correct, Merge
from quadwatch.domain.events import Described, Entry
from quadwatch.domain.meanings import Claim
from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings
from support.traffic import MONDAY, climate, merged, message, times

ROOMS = [f"campus/{building}/10{n}/climate" for building in ("alder", "birch") for n in range(4)]
LATER = MONDAY + 3 * DAY
LIMIT = [{"device": ROOMS[0], "attribute": "heat", "max": 50}]


class Gateway:
    def __init__(self, earlier=None, **settings):
        settings = Settings(timezone="UTC", **settings)
        self.decoder, self.pipeline = Decoder(settings), Pipeline(settings, lambda _: b"")
        self.devices, self.inventory = self.pipeline.registry.devices, self.pipeline.inventory
        if earlier:
            for name, part in self.pipeline.parts.items():
                part.load(earlier.pipeline.parts[name].dump())
            for name, array in self.pipeline.bank.arrays().items():
                array[:] = earlier.pipeline.bank.arrays()[name]
            self.pipeline.resume()

    def run(self, *streams):
        events = []
        for item in merged(*streams):
            decoded = self.decoder.decode(item) if isinstance(item, Message) else [item]
            events += (
                [Described(item.received, list(self.decoder.claims)), *decoded] if self.decoder.claims else decoded
            )
            self.decoder.claims.clear()
        self.output = self.pipeline.process(events)
        assert not self.pipeline.detectors.failures
        return [incident.summary for incident in self.output.incidents if incident.status == "firing"]


def traffic(devices, days=0.5, start=LATER):
    return merged(*(climate(device, days, start=start) for device in devices))


@pytest.fixture(scope="module")
def learned():
    gateway = Gateway()
    assert gateway.run(traffic(ROOMS, 3, MONDAY)) == []
    return gateway


def test_a_rule_that_comes_changes_and_goes_carries_the_learning_over(learned):
    gateway, indexes = learned, learned.devices[ROOMS[0]].series
    steps = [
        ([{"topic": "campus/{building}/{room}/{device}"}], "alder/100/climate"),
        ([{"topic": "campus/{b}/{r}/climate", "device": "{b}-{r}"}], "alder-100"),
        ([], ROOMS[0]),
    ]
    for step, (rules, name) in enumerate(steps):
        gateway = Gateway(gateway, rules=rules)
        assert gateway.run(traffic(ROOMS, start=LATER + step * DAY / 2)) == []
        assert (len(gateway.devices), gateway.devices[name].series) == (len(ROOMS), indexes)
        assert gateway.inventory.meaning(name, "temperature").context == "room"


def test_a_rule_that_joins_devices_carries_each_series_over():
    def channels(start):
        return [message(t, f"site/probe/ch{n}/power", "5") for t in times(0.5, start=start) for n in (1, 2)]

    (first := Gateway()).run(channels(MONDAY))
    indexes = {f"ch{n}.power": first.devices[f"site/probe/ch{n}"].series["power"] for n in (1, 2)}
    gateway = Gateway(first, rules=[{"topic": "site/{device}"}])
    assert gateway.run(channels(MONDAY + DAY / 2)) == []
    assert {name: device.series for name, device in gateway.devices.items()} == {"probe": indexes}


def test_a_payload_cannot_take_another_devices_past_through_a_rule(learned):
    gateway = Gateway(learned, rules=[{"topic": "guests/{device}"}])
    gateway.run([message(LATER, "guests/thief", {"device": ROOMS[0], "co2": 400})])
    assert gateway.devices[ROOMS[0]].series == learned.devices[ROOMS[0]].series


def test_ignored_devices_are_not_missed_and_keep_their_learning(learned):
    gateway = Gateway(learned, ignore_topics=["campus/alder/#"])
    assert gateway.run(traffic(ROOMS)) == []
    assert gateway.devices[ROOMS[0]].series == learned.devices[ROOMS[0]].series


def test_a_bridges_rename_keeps_the_past_the_limits_and_the_watch_for_silence(learned):
    gateway, new = Gateway(learned, hard_limits=LIMIT), "campus/alder/100/air"
    rename = Described(LATER, [Claim("discovery", new, renamed_from=ROOMS[0])])
    assert gateway.run([rename], traffic([new, *ROOMS[1:]])) == []
    assert gateway.devices[new].series == learned.devices[ROOMS[0]].series
    assert "heat 99" in gateway.run([message(LATER + DAY / 2, new, {"heat": 99})])[0]
    assert any("100 air: no message" in text for text in gateway.run(traffic(ROOMS[1:], start=LATER + DAY / 2)))


def test_a_false_rename_ends_no_page_and_overwrites_no_device(learned):
    gateway = Gateway(learned, hard_limits=LIMIT)
    claims = [Claim("discovery", "thief", renamed_from=ROOMS[0]), Claim("discovery", ROOMS[2], renamed_from=ROOMS[1])]
    gateway.run([message(LATER, ROOMS[0], {"heat": 99}), Described(LATER + 1, claims)])
    assert [incident.status for incident in gateway.output.incidents] == ["firing"]
    assert set(gateway.devices) == set(ROOMS)


def test_a_replacement_takes_over_the_past_and_the_old_name(learned):
    gateway, new = Gateway(learned), "campus/alder/100/spare"
    gateway.run(traffic([new], 0.02), [Merge(LATER + HOUR / 2, "op", ROOMS[0], new)])
    gateway = Gateway(gateway)
    assert gateway.run(traffic([new, *ROOMS[1:]], start=LATER + HOUR / 2)) == []
    gateway.run([message(LATER + 13 * HOUR, ROOMS[0], {"co2": 450})])
    assert ROOMS[0] not in gateway.devices
    assert gateway.devices[new].series == learned.devices[ROOMS[0]].series
    assert gateway.pipeline.registry.state.series == 2 * len(ROOMS)
    assert gateway.output.events[-1].device == ROOMS[0]


def test_the_spreadsheet_joins_one_series_to_its_history(learned, tmp_path):
    (sheet := tmp_path / "i.csv").write_text(
        f"device,attribute,former_device,former_attribute\nlive,t,{ROOMS[0]},co2\n"
    )
    gateway = Gateway(learned, inventory=sheet)
    gateway.run(traffic(ROOMS, 0.1))
    assert gateway.devices["live"].series == {"t": learned.devices[ROOMS[0]].series["co2"]}
    assert list(gateway.devices[ROOMS[0]].series) == ["temperature"]


def test_a_new_zone_applies_before_the_device_speaks(learned):
    gateway = Gateway(learned, zones={"annex/1": [ROOMS[0]]})
    gateway.run([Correct(LATER, "op", ROOMS[1], None, {"room": "220"})])
    assert [gateway.devices[name].zone for name in ROOMS[:2]] == ["annex/1", "campus/alder/220"]
    assert gateway.run(traffic(ROOMS)) == []
    assert gateway.devices[ROOMS[1]].zone == "campus/alder/220"


def test_a_claim_gives_a_room_only_to_a_device_that_has_none():
    gateway, names = Gateway(), ["hub/sump", ROOMS[0]]
    claims = [Claim("discovery", name, room="Basement") for name in names]
    gateway.run([Described(MONDAY, claims)], [message(MONDAY + 1, name, {"x": 1}) for name in names])
    assert [gateway.devices[name].zone for name in names] == ["hub/Basement", "campus/alder/100"]
    assert gateway.inventory.place(names[0], "hub/Basement").building is None


def test_a_changed_unit_is_converted_for_limits_and_charts_and_stored_as_sent():
    gateway = Gateway(hard_limits=[{"attribute": "x", "max": 1000}])
    sent = [message(MONDAY + 600 * n, "plug/x", text) for n, text in enumerate(["940 W", "0.9 kW", "950 W", "1.05 kW"])]
    (summary,) = gateway.run(sent)
    assert "1050 W" in summary
    assert [event.rows[0].value for event in gateway.output.events if type(event) is Entry] == [940, 0.9, 950, 1.05]
    assert [value for batch in gateway.output.history for value in batch["value"]] == [940, 900, 950, 1050]


@pytest.mark.parametrize(("values", "is_breach"), [((-19, -16, -13), True), ((-3, -2, 0), False), ((-3, 2, 8), True)])
def test_a_unit_from_discovery_counts_only_once_the_readings_jump_to_it(values, is_breach):
    gateway = Gateway(hard_limits=[{"attribute": "x", "max": -15}])
    claims = [
        Described(MONDAY + n * 700, [Claim("discovery", "d", "x", unit=unit)]) for n, unit in enumerate(["°C", "°F"])
    ]
    sent = [message(MONDAY + 1 + 600 * n, "d", {"x": value}) for n, value in enumerate((-20, -20, *values))]
    assert bool(gateway.run(claims, sent)) == is_breach


def test_a_device_with_only_retained_messages_is_listed_until_it_speaks():
    gateway = Gateway()
    gateway.run([message(MONDAY, "a/lamp", {"power": 5}, retain=True)])
    assert (gateway.inventory.retained()["a/lamp"].attributes, gateway.devices) == (["power"], {})
    gateway.run([message(MONDAY + 1, "a/lamp", {"power": 5})])
    assert gateway.inventory.retained() == {}


def test_the_inventory_does_not_depend_on_batches_or_restarts():
    new = "campus/alder/100/air"
    events = [
        Described(MONDAY + HOUR, [Claim("discovery", ROOMS[1], name="Freezer", room="B2")]),
        Described(MONDAY + 9 * HOUR, [Claim("discovery", new, renamed_from=ROOMS[0])]),
        Merge(MONDAY + 20 * HOUR, "op", ROOMS[2], ROOMS[3]),
    ]
    items = merged(events, traffic(ROOMS[:4], 1.5, MONDAY))
    (whole := Gateway()).run(items)
    pieces = Gateway()
    for start in range(0, len(items), 97):
        (pieces := Gateway(pieces)).run(items[start : start + 97])
    for name in ("inventory", "registry", "succession"):
        assert msgpack.decode(pieces.pipeline.parts[name].dump()) == msgpack.decode(whole.pipeline.parts[name].dump())


def test_trouble_goes_on_under_the_new_name(learned):
    def overheated(start):
        return climate(ROOMS[0], 0.2, start=start, change=lambda _, body: body | {"temperature": 41, "smoke": True})

    (first := Gateway(learned)).run(overheated(LATER), traffic(ROOMS[1:], 0.2))
    gateway = Gateway(first, rules=[{"topic": "campus/{building}/{room}/{device}"}])
    gateway.run(overheated(LATER + 0.2 * DAY), traffic(ROOMS[1:], 0.2, LATER + 0.2 * DAY))
    active = [each for each in gateway.pipeline.tracker.conditions() if each.is_active]
    assert {each.devices for each in active} == {("alder/100/climate",)}
    assert {"alarm", "too_warm"} <= {each.kind for each in active}


@pytest.mark.sampled(1)
@pytest.mark.parametrize("seed", range(8))
def test_any_run_of_changes_leaves_the_tables_whole(seed):
    rng, gateway, now = random.Random(seed), Gateway(), MONDAY
    names, attributes = [f"site/{n % 2}/d{n}" for n in range(5)], ["temperature", "co2", "smoke", "power", "occupancy"]
    rules = [[], [{"topic": "site/{room}/{device}"}], [{"topic": "site/{device}"}]]

    def change():
        one, other, attribute = rng.choice(names), rng.choice(names), rng.choice(attributes)
        unit = rng.choice(["W", "kW", "°C", "°F"])
        return rng.choice(
            [
                Merge(now, "op", one, rng.choice([other, None])),
                Merge(now, "op", one, other, attribute, rng.choice(attributes)),
                Described(now, [Claim("discovery", one, renamed_from=other)]),
                Described(now, [Claim(rng.choice(["message", "discovery"]), one, attribute, unit=unit, room=other)]),
                Correct(now, "op", one, attribute, {"room": rng.choice(["7", None]), "context": "room"}),
                ForgetDevice(now, "op", one, relearn=rng.random() < 0.5),
            ]
        )

    for _ in range(12):
        gateway, items = Gateway(gateway, rules=rng.choice(rules)), []
        for _ in range(60):
            now += rng.choice([1, 100, 2000])
            body = {attribute: rng.choice([0, 1, 21.5, 900]) for attribute in rng.sample(attributes, 2)}
            items.append(change() if rng.random() < 0.1 else message(now, rng.choice(names), body))
        gateway.run(items)
        devices = gateway.devices.values()
        indexes = [index for device in devices for index in device.series.values() if index >= 0]
        bank = gateway.pipeline.bank.state
        assert sorted([*indexes, *bank.free]) == list(range(bank.count))
        assert gateway.pipeline.registry.state.series == sum(len(device.series) for device in devices)
        assert len({device.id for device in devices}) == len(devices)
        gateway.run([message(now := now + 120, "other", {"x": 1})])
        for device in devices:
            partners = (gateway.inventory.partner(device.name, each, "occupancy") for each in device.series)
            assert all(attribute in gateway.devices[name].series for name, attribute in filter(None, partners))
