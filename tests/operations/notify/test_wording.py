import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from quadwatch.domain.incidents import Incident
from quadwatch.incidents.conditions import begun
from quadwatch.operations.notify.alertmanager import Alertmanager
from quadwatch.operations.notify.silences import Silence
from quadwatch.settings import Settings
from support.troubles import trouble

INCIDENT = Incident(
    id="a1",
    revision=1,
    status="firing",
    risk="medium",
    kind="offset",
    summary="too warm",
    starts_at=1e9,
    updated_at=1e9,
    zone="campus/alder/101",
    devices=("campus/alder/101/climate",),
    score=0.9,
    model="online",
    evidence=(),
)
CONDITION = begun(trouble(INCIDENT.devices[0]), 1e9, "alder", None)


def silence(**scope):
    return Silence(id="s", author="ada", reason="works", starts_at=0, ends_at=2e9, **scope)


@pytest.mark.parametrize(
    ("scope", "covers"),
    [
        ({"zone": "campus/alder"}, True),
        ({"zone": "campus/alder/101", "kind": "offset"}, True),
        ({"zone": "campus/alder/10"}, False),
        ({"zone": "campus/alder", "kind": "silent"}, False),
        ({"device": "campus/alder/101/climate"}, True),
        ({"incident": "a2"}, False),
    ],
)
def test_what_a_silence_covers(scope, covers):
    assert silence(**scope).covers(CONDITION) == covers


def test_an_incident_that_spreads_leaves_its_silence():
    spread = replace(CONDITION, zone="campus/alder", devices=(*INCIDENT.devices, "campus/alder/102/climate"))
    assert not silence(device=INCIDENT.devices[0]).covers(spread)
    assert not silence(zone=INCIDENT.zone).covers(spread)


changes = st.tuples(st.booleans(), st.sampled_from(["offset", "stuck"]), st.sampled_from(["campus/alder", ""]))


@given(st.lists(changes, min_size=1, max_size=6), st.sampled_from(["medium", "high"]))
def test_alertmanager_holds_one_alert_for_an_incident_and_none_after_its_end(steps, notify_risk):
    receiver = Alertmanager(1, "http://127.0.0.1", Settings(notify_risk=notify_risk, timezone="UTC"))
    firing, incident, announced = set(), INCIDENT, None

    def tell(revision):
        for alert in json.loads(receiver.payload(revision, announced) or "[]"):
            (firing.discard if "endsAt" in alert else firing.add)(json.dumps(alert["labels"]))

    for worsens, kind, zone in steps:
        incident = replace(incident, risk="high" if worsens else incident.risk, kind=kind, zone=zone)
        tell(incident)
        announced = incident
        assert len(firing) == (incident.risk == "high" or notify_risk == "medium")
    tell(replace(incident, status="resolved"))
    assert not firing


def test_a_silenced_alert_ends_in_alertmanager_and_says_why():
    receiver = Alertmanager(1, "http://127.0.0.1", Settings(notify_risk="medium", timezone="UTC"))
    [alert] = json.loads(receiver.payload_of_silence(INCIDENT, silence(kind="offset"), 1e9 + 60))
    assert alert["endsAt"] == "2001-09-09T01:47:40Z"
    assert alert["annotations"]["summary"] == "Silenced by ada until 2033-05-18T03:33:20Z, not resolved: too warm"
