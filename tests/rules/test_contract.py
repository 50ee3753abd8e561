"""What holds for every rule: restart, switch it off, correct its series, rename its device, add it to an old site."""

from functools import cache

import pytest
from msgspec.structs import replace

from quadwatch.backtest.examples import device_for, hours
from quadwatch.domain.corrections import Correct, Merge
from quadwatch.domain.events import Entry, Tick
from quadwatch.domain.kinds import Ending
from quadwatch.domain.times import MINUTE
from quadwatch.rulebook.files import shipped
from support.engines import feed, opened_engine
from support.sensors import fresh

pytestmark = [pytest.mark.parametrize("rule", shipped().values(), ids=shipped()), pytest.mark.sampled(6)]


def traffic(rule):
    return list(hours(next(each for each in rule.written.examples if each.fires), device_for(rule)))


def joined(some_hours):
    return [event for hour in some_hours for event in hour]


def firing(pipeline, rule):
    """The open conditions that it speaks for."""
    episodes = pipeline.detectors.rules.state.episodes.by_cause
    tracks = {cause: each.tracks.get(rule.id) for cause, each in episodes.items()}
    causes = {cause for cause, track in tracks.items() if track and track.is_firing and track.holds}
    return [each for each in pipeline.tracker.conditions() if each.is_active and each.cause in causes]


@cache
def hours_to_fire(rule):
    pipeline = fresh()
    return next(n + 1 for n, hour in enumerate(traffic(rule)) if pipeline.process(hour) and firing(pipeline, rule))


def without(rule, tmp_path):
    """Settings without it, and without the other degrees of its trouble."""
    kin = [each.id for each in shipped().values() if each.written.kind == rule.written.kind]
    (tmp_path / "rules.toml").write_text("".join(f'[[rules]]\nid = "{name}"\nenabled = false\n' for name in kin))
    return {"rules_file": tmp_path / "rules.toml"}


def endings(pipeline, cause):
    return [each.ending for each in pipeline.tracker.conditions() if each.cause == cause]


def test_restarts_and_batches_change_nothing(rule, tmp_path):
    sent, cut, found = traffic(rule), hours_to_fire(rule), []
    for part in (sent[: cut // 2], sent[cut // 2 : cut - 1], sent[cut - 1 : cut], sent[cut:]):
        with opened_engine(tmp_path) as engine:
            found += feed(engine, joined(part))
            engine.checkpoint()
    assert found == fresh().process(joined(traffic(rule))).incidents


def test_switching_it_off_ends_what_it_opened(rule, tmp_path):
    with opened_engine(tmp_path / "data") as engine:
        feed(engine, joined(traffic(rule)[: hours_to_fire(rule)]))
        (condition,) = firing(engine.pipeline, rule)
        engine.checkpoint()
    with opened_engine(tmp_path / "data", **without(rule, tmp_path)) as engine:
        feed(engine, [Tick(engine.pipeline.state.now + 2 * MINUTE)])
        assert endings(engine.pipeline, condition.cause) in ([], [Ending.UNWATCHED])


def test_correcting_its_series_ends_what_it_opened(rule):
    pipeline = fresh()
    pipeline.process(joined(traffic(rule)[: hours_to_fire(rule)]))
    (condition,), now = firing(pipeline, rule), pipeline.state.now
    stated = {"quantity": "signal_strength", "role": "housekeeping"}
    pipeline.process([Correct(now, "ada", *condition.cause.series, stated), Tick(now + 2 * MINUTE)])
    is_for_any_series = rule.inputs[rule.subject].text.startswith("any")
    assert endings(pipeline, condition.cause) in ([], [Ending.UNWATCHED]) or is_for_any_series


@pytest.mark.parametrize("hours_before", [1, 0])
def test_a_renamed_device_keeps_it(rule, hours_before):
    old = device_for(rule)
    new = f"{old}_2"
    pipeline, cut = fresh(), max(hours_to_fire(rule) - hours_before, 1)
    pipeline.process(joined(traffic(rule)[:cut]))
    later = joined(traffic(rule)[cut : hours_to_fire(rule)])
    later = [replace(each, device=new) if type(each) is Entry and each.device == old else each for each in later]
    pipeline.process([Merge(pipeline.state.now, "ada", old, new), *later])
    pipeline.process([Tick(pipeline.state.now + 2 * MINUTE)])
    assert [each.cause.subject for each in firing(pipeline, rule)] == [new]


def test_on_a_site_that_was_learned_without_it_the_history_fills_its_state(rule, tmp_path):
    """As after an upgrade. The history holds only numbers, so a rule on flags must hear them itself."""
    sent, cut = traffic(rule), hours_to_fire(rule)
    has_flags = any(type(row.value) is not float for each in joined(sent) for row in getattr(each, "rows", ()))
    before = 1 if has_flags else cut - 1
    with opened_engine(tmp_path / "data", **without(rule, tmp_path)) as engine:
        feed(engine, joined(sent[:before]))
        engine.checkpoint()
    with opened_engine(tmp_path / "data") as engine:
        engine.relearn()
        has_fired = [feed(engine, hour) is not None and bool(firing(engine.pipeline, rule)) for hour in sent[before:]]
        assert any(has_fired) and not engine.is_relearning
