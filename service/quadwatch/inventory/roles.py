"""What an attribute's name says about how to judge it."""

import re

MEASURED, SET_POINT, HOUSEKEEPING = range(3)

_HOUSEKEEPING = re.compile(
    r"batt|link_?quality|rssi|signal|uptime|heap|load_?avg|version|firmware|mqtt_?count|(?<![a-z])(lqi|snr|rsrp|rsrq|f_?cnt|id|channel)(?![a-z])"
)
_SET_POINT = re.compile(r"set[_ .-]?(point|value|temp)|target|(?<![a-z])sp(?![a-z])")


def role_of(attribute: str, message: str) -> int:
    name = attribute.lower()
    if _HOUSEKEEPING.search(name) and not re.search(r"temp|power|current", name):
        return HOUSEKEEPING
    return SET_POINT if message == "command" or _SET_POINT.search(name) else MEASURED
