import pytest

from quadwatch.domain.adjustments import Adjustment, Limit
from quadwatch.domain.commands import Adjust
from quadwatch.domain.corrections import Merge
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.operations.tuning.unmatched import MOST_TOLD, unmatched
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings
from support.traffic import MONDAY, message

BOX = "campus/alder/101/freezer"
MISTAKES = {
    "hard_limits": [
        {"attribute": "temperature", "max": 99},
        {"attribute": "temperatur", "max": 1},
        {"device": "campus/+/+/freezer", "attribute": "temperature", "max": 1},
    ],
    "tuning": [{"device": "*/FREEZER", "alerts": "critical"}, {"device": "alder/101/freezer", "alerts": "never"}],
    "zones": {"cold": ["*/freezer"], "warm": ["*/oven"]},
}


def problems(span, heard_for=DAY, **given):
    settings = Settings(timezone="UTC", **given)
    decoder, pipeline = Decoder(settings), Pipeline(settings, lambda _: b"")
    for time in (MONDAY, MONDAY + span):
        pipeline.process(decoder.decode(message(time, BOX, {"temperature": -20})))
    return unmatched(pipeline.site, decoder.used_rules, heard_for)


def test_each_setting_that_matches_nothing_gets_a_sentence():
    assert problems(HOUR, **MISTAKES) == [
        "The limit hard_limits[2] watches nothing: no device has sent temperatur; the nearest is temperature.",
        "The limit hard_limits[3] watches nothing: no device matches campus/+/+/freezer; "
        "names take * and ?, not + and #.",
        f"The table tuning[2] changes nothing: no device matches alder/101/freezer; the nearest is {BOX}.",
        "The zone warm is empty: no device matches */oven.",
    ]


def test_nothing_is_said_in_a_sites_first_minutes():
    assert problems(5 * MINUTE, **MISTAKES) == []


def test_a_rule_is_unused_only_after_an_hour_of_traffic_and_disarms_no_limit():
    given = {
        "rules": [{"topic": "campus/{b}/{r}/{d}", "device": "{b}-{d}"}, {"topic": "campos/#", "zone": "x"}],
        "hard_limits": [{"device": BOX, "attribute": "temperature", "max": 0}],
    }
    assert problems(DAY, heard_for=MINUTE, **given) == []
    assert problems(DAY, **given) == ["The rule rules[2] is unused: no topic matched campos/# in 24 h."]


def test_an_operators_limit_outlives_a_rename_and_the_old_name_is_pointed_out():
    settings = Settings(timezone="UTC", rules=[{"topic": "campus/{b}/{r}/{d}", "device": "{b}-{d}"}])
    pipeline, made = (
        Pipeline(settings, lambda _: b""),
        Adjustment(id="1", device=BOX, attribute="t", limit=Limit(max=0)),
    )
    output = pipeline.process([Adjust(MONDAY, "ada", made), *Decoder(settings).decode(message(MONDAY, BOX, {"t": 9}))])
    assert [incident.devices for incident in output.incidents] == [("alder-freezer",)]
    (problem,) = unmatched(pipeline.site, {0}, DAY)
    assert f"{BOX} t, which is gone or renamed" in problem


@pytest.mark.parametrize("attributes", [(), ("t", "celsius")])
def test_a_limit_that_holds_through_a_merge_is_not_said_to_watch_nothing(attributes):
    settings = Settings(timezone="UTC", hard_limits=[{"device": BOX, "attribute": "t", "max": 0}])
    pipeline, decode = Pipeline(settings, lambda _: b""), Decoder(settings).decode
    heard = [entry for time in (MONDAY, MONDAY + HOUR) for entry in decode(message(time, BOX, {"t": -20}))]
    pipeline.process([*heard, Merge(MONDAY + HOUR, "ada", BOX, "cold/store", *attributes)])
    pipeline.site.tuning.used_limits.clear()  # as after a restart
    pipeline.site.tuning.adjust(())
    pipeline.site.tuning.meet_renamed(pipeline.renaming.renamed())
    assert unmatched(pipeline.site, (), DAY) == []


def test_the_list_is_capped():
    assert len(problems(HOUR, hard_limits=[{"attribute": f"a{n}", "max": 1} for n in range(100)])) == MOST_TOLD + 1


def test_a_limit_that_cannot_apply_to_its_readings_is_a_problem_until_it_can():
    settings = Settings(timezone="UTC", hard_limits=[{"attribute": "t", "max": 30}, {"attribute": "fan*", "max": 90}])
    decoder, pipeline = Decoder(settings), Pipeline(settings, lambda _: b"")

    def after(body):
        pipeline.process(decoder.decode(message(MONDAY, BOX, body)))
        return unmatched(pipeline.site, (), DAY)

    start = f"The limit on {BOX} t (at most 30) cannot apply: it sends"
    assert after({"t": "72 degrees", "fan": 50, "fan_mode": "auto"}) == [f'{start} the text "72 degrees".']
    assert after({"t": True}) == [f"{start} true and false, which count as 1 and 0."]
    assert after({"t": 22}) == []
    assert len(after({"fan": "fast"})) == 2
