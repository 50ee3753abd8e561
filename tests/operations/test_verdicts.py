"""The verdict stage, on findings made by hand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import json
from msgspec.structs import replace

from quadwatch.domain.findings import Cause, Evidence, Finding
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY, HOUR
from quadwatch.domain.verdicts import GiveVerdict, RevokeVerdicts, Verdict
from quadwatch.incidents.tracker import Tracker
from quadwatch.operations.verdicts import reviewer as verdicts
from quadwatch.operations.verdicts.review import questions
from support.traffic import MONDAY


def finding(observed=30.0, device="a/1/air", attribute="heat", features=None, risk="medium", **changes):
    """Expected: 20 to 22."""
    features = (observed / 2 - 11,) * 8 if features is None else features
    changes["cause"] = Cause(Kind.UNUSUAL, changes.get("cause", device))
    changes["kind"] = Kind(changes.get("kind", "offset"))
    fixed = {"summary": "odd", "zone": "a/1", "devices": (device,)}
    evidence = (Evidence("seasonal", device, attribute, observed, 20.0, 22.0),)
    score = 0.95 if risk == "high" else 0.7
    return Finding(**fixed | changes, risk=risk, score=score, evidence=evidence, features=features)


class Desk:
    def __init__(self):
        self.tracker, self.now = Tracker(), MONDAY
        self.stage = verdicts.Spreading()

    def open(self, first, *later):
        self.tracker.state.grouping.opened.clear()  # these are no storm
        [incident] = self.tracker.record([self.stage.review(first, self.now, self.tracker)], self.now)
        for each in later:
            self.tracker.record([self.stage.review(each, self.now, self.tracker)], self.now)
        return incident

    def judge(self, incident, is_true, author="ada"):
        """The command is read back from JSON, as after a restart."""
        command = GiveVerdict(self.now, author, Verdict.on(incident, is_true, author, self.now))
        return self.stage.apply(json.decode(json.encode(command), type=GiveVerdict), self.tracker)

    def revoke(self, incident, *restored):
        self.stage.apply(RevokeVerdicts(self.now, "bea", "ada", (incident.id,), restored), self.tracker)

    def risk(self, of, after=DAY):
        return self.stage.review(of, self.now + after, self.tracker).risk


def after_false(*findings):
    desk = Desk()
    desk.judge(desk.open(*findings), False)
    return desk


def test_a_false_verdict_resolves_the_incident_and_mutes_its_like():
    desk = Desk()
    [resolved] = desk.judge(desk.open(finding()), False)
    assert resolved.status == "resolved"
    assert [desk.risk(finding(31)), desk.risk(finding(30, device="b/2/air"))] == ["low", "low"]
    assert desk.stage.state.judged[resolved.id].muted == 2


@pytest.mark.parametrize(
    "other", [finding(10), finding(attribute="co2"), finding(device="b/2/air", features=(0.0, 9.0) * 4)]
)
def test_it_leaves_other_cases_alone(other):
    assert after_false(finding()).risk(other) == "medium"


@given(st.floats(0.01, 1e6), st.floats(2.01, 1e3), st.integers(1, 10), st.sampled_from(["medium", "high"]))
def test_no_number_of_verdicts_mutes_a_far_worse_case(excess, times, count, risk):
    desk, same = Desk(), (1.0,) * 8
    incident = desk.open(finding(22 + excess, features=same, risk=risk))
    for number in range(count):
        desk.judge(replace(incident, id=str(number)), False)
    assert desk.risk(finding(22 + excess, features=same, risk=risk)) == "low"
    assert desk.risk(finding(22 + excess * times, features=same, risk=risk)) == risk


def test_a_reading_stuck_for_far_longer_is_not_muted():
    desk = after_false(finding(21, features=(0.0,) * 70 + (2.0,)))
    assert [desk.risk(finding(21, features=(0.0,) * 70 + (hours,))) for hours in (2.5, 6.0)] == ["low", "medium"]


def test_the_verdict_covers_the_worst_of_its_incident():
    assert after_false(finding(23), finding(26), finding(30), finding(35)).risk(finding(36)) == "low"


def test_no_verdict_touches_a_hard_limit():
    desk, breach = Desk(), finding(kind="limit", features=(), lasting=True, risk="high")
    assert desk.judge(desk.open(breach), False) == []
    desk.judge(desk.open(finding(cause="other", features=(), risk="high")), False)
    assert desk.risk(breach) == "high" and len(desk.tracker.state.open) == 1


def test_a_page_is_silenced_only_by_a_verdict_on_a_page():
    assert after_false(finding()).risk(finding(risk="high")) == "medium"
    assert after_false(finding(risk="high")).risk(finding(risk="high")) == "low"


def test_what_is_reported_only_once_stays_for_review():
    silence = finding(kind="silent", features=(), lasting=True, risk="high")
    assert after_false(silence).risk(silence) == "medium"


def test_a_case_without_features_must_match_in_device_principal_and_hour():
    flood = finding(kind="flood", features=(), principal="backup")
    desk = after_false(flood)
    assert desk.risk(flood, DAY + HOUR) == "low"
    assert desk.risk(flood, DAY + 8 * HOUR) == desk.risk(replace(flood, principal="eve")) == "medium"
    assert desk.risk(finding(kind="flood", features=(), principal="backup", device="a/1/cam")) == "medium"


def test_a_true_verdict_raises_its_like_and_outweighs_a_false_one():
    desk = Desk()
    incident = desk.open(finding())
    assert desk.judge(incident, True) == []
    assert desk.risk(finding()) == "high" and desk.risk(finding(attribute="co2")) == "medium"
    desk.judge(replace(incident, id="another"), False)
    assert desk.risk(finding()) == "medium"


def test_features_of_another_version_are_ignored():
    assert after_false(finding()).risk(finding(features=(4.0,) * 9)) == "medium"


def test_revoking_undoes_a_verdict_and_brings_back_an_earlier_one():
    desk = Desk()
    incident = desk.open(finding())
    desk.judge(incident, False)
    desk.revoke(incident)
    assert desk.risk(finding()) == "medium"
    desk.judge(incident, False)
    desk.revoke(incident, Verdict.on(incident, True, "bea", MONDAY))
    assert desk.risk(finding()) == "high"


def test_verdicts_survive_a_checkpoint_and_are_capped(monkeypatch):
    monkeypatch.setattr(verdicts, "MAX_VERDICTS", 3)
    desk, restarted = Desk(), Desk()
    for number in range(5):
        desk.judge(desk.open(finding(attribute=f"heat{number}", cause=str(number))), False)
    restarted.stage.load(desk.stage.dump())
    assert [restarted.risk(finding(attribute=f"heat{n}")) for n in range(5)] == ["medium"] * 2 + ["low"] * 3


def test_review_offers_first_what_stands_for_many_and_then_something_else():
    desk = Desk()
    lone = desk.open(finding(attribute="co2", cause="lone"))
    sure = desk.open(finding(attribute="lux", cause="sure", risk="high"))
    limit = desk.open(finding(kind="limit", cause="limit"))
    alike = [desk.open(finding(30 + number / 10, cause=str(number))) for number in range(4)]
    first, second, third = questions([sure, limit, lone, *alike], desk.stage.lessons, 3)
    assert first.incident in alike and first.similar == 3 and "3 other incidents" in first.why
    assert (second.incident, third.incident) == (lone, sure)
    desk.judge(first.incident, False)
    assert questions([lone, *alike], desk.stage.lessons, 1)[0].incident == lone
