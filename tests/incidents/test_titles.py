import pytest

from quadwatch.domain.findings import Cause, Evidence, Suspect
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.kinds import DANGERS, Ending, Kind


def alert(kind, variant="", zone="campus/cedar/105", **state):
    device = f"{zone}/box"
    evidence = (Evidence("", device, "x", 1, quantity="carbon_dioxide"),)
    said = {"kind": kind, "risk": "high", "starts_at": 0}
    where = {"cause": Cause(kind, device, "x", variant), "zone": zone, "devices": (device,), "evidence": evidence}
    condition = Condition(**said, **where, score=1, summary="", seen_at=0, lasting=True, **state)
    return Incident(id="a", revision=1, status="firing", updated_at=0, **said).of([condition]).alert()


@pytest.mark.parametrize("kind", Kind)
def test_every_kind_has_a_short_title(kind):
    assert 0 < len(alert(kind)["title"]) <= 35


def test_a_title_names_the_quantity_and_speaks_of_what_has_ended_in_the_past():
    ended = alert(Kind.DRIFT, ends_at=1, ending=Ending.RECOVERED)
    assert (alert(Kind.DRIFT)["title"], ended["title"]) == ("CO2 is drifting", "CO2 drifted")


def test_each_danger_has_its_own_title():
    assert len({alert(Kind.ALARM, each)["title"] for each in (*DANGERS, "problem")}) == len(DANGERS) + 1


def test_the_place_is_the_room_or_else_the_device():
    assert [alert(Kind.LIMIT, zone=zone)["place"] for zone in ("campus/cedar/105", "z2m")] == ["cedar 105", "z2m/box"]


def test_the_place_names_the_piece_at_fault_or_the_one_among_a_controllers_several():
    box = "campus/cedar/105/box"
    pieces = {"equipment": box, "suspects": (Suspect(box, "fan"),)}, {"equipment": f"{box}/vav_3"}, {"equipment": box}
    assert [alert(Kind.FAULT, **each)["place"] for each in pieces] == ["cedar 105 box", "cedar 105 vav_3", "cedar 105"]
