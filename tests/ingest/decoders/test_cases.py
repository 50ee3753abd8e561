from datetime import datetime
from typing import get_args

import pytest

from quadwatch.domain.rows import Message
from quadwatch.ingest.decoders.family_order import BY_NAME
from quadwatch.settings.decoding import FamilyName
from support.payloads import CASES, check, decoder, messages_of


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case):
    *_, last = map(decoder(keep_positions=True).decode, messages_of(case))
    check(case["expect"], last)


def test_every_family_has_a_case_and_can_be_named_in_a_rule():
    results = [result for case in CASES for result in map(decoder().decode, messages_of(case))]
    seen = {entry.family for result in results if isinstance(result, list) for entry in result}
    assert seen == set(BY_NAME) == set(get_args(FamilyName))


@pytest.mark.parametrize("utc", ["2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"])
def test_local_time_in_the_repeated_hour_is_the_one_nearest_to_receipt(utc):
    received = datetime.fromisoformat(utc).timestamp()
    (entry,) = decoder().decode(Message(received + 2, "tele/plug/SENSOR", b'{"Time":"2026-10-25T02:30:00","W":1}'))
    assert entry.rows[0].timestamp == received
