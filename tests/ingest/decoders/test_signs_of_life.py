import pytest

from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY
from support.payloads import decoded
from support.traffic import MONDAY, climate, merged, message, opened, run_online, times

UPLINK = "v3/air/devices/probe/up"


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        (UPLINK, {"uplink_message": {"frm_payload": "AQ=="}}),
        ("application/1/device/a817/event/up", {"deviceName": "probe", "objectJSON": ""}),
        ("homie/probe/$stats/uptime", "120"),
        ("homie/probe/$state", "alert"),
        ("probe/settings", "<config><user>admin</user></config>"),
    ],
)
def test_a_message_with_no_readings_still_shows_its_sender(topic, payload):
    (entry,) = decoded(topic, payload)
    assert (entry.device, entry.rows) == ("probe", []) and entry.size


@pytest.mark.parametrize(("goes_on", "kinds"), [(True, {Kind.MISSING}), (False, {Kind.SILENT})])
def test_a_device_whose_payloads_are_no_longer_decoded_misses_a_field_and_is_not_silent(goes_on, kinds):
    before = [message(t, UPLINK, {"uplink_message": {"decoded_payload": {"x": 1}}}) for t in times(3)]
    after = [message(t, UPLINK, {"uplink_message": {"f_cnt": 9}}) for t in times(goes_on, start=MONDAY + 3 * DAY)]
    others = climate("a/1/climate", 4)
    output = run_online(merged(before, after, others))
    assert {incident.kind for incident in opened(output.incidents) if "probe" in incident.devices} == kinds
    assert output.rows == len(before) + 2 * len(others)
