import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadwatch.ingest.mqtt.receipts import Receipts
from quadwatch.ingest.mqtt.wire import DUP, RETAIN


def packets(ids, payload=b"1", flags=0):
    return [(0x32 | flags, number, b"t", b"", payload) for number in ids]


def test_only_a_marked_delivery_with_a_stored_id_and_content_is_a_repeat():
    stored = Receipts().sort(packets([1, 2])).receipts
    assert not Receipts(stored).sort(packets([1, 2], flags=DUP)).new
    assert Receipts(stored).sort(packets([3], flags=DUP)).new
    assert Receipts(stored).sort(packets([2], b"other", DUP)).new
    assert Receipts(stored).sort(packets([2])).new


def test_a_redelivery_that_is_itself_redelivered_is_stored_once():
    receipts = Receipts()
    receipts.sort(packets([1]))
    assert len(receipts.sort(packets([1, 2], flags=DUP)).new) == 1
    assert not receipts.sort(packets([1, 2], flags=DUP)).new


def test_a_jump_in_the_ids_is_a_loss_also_across_a_restart_and_the_wrap():
    first = Receipts().sort(packets([*range(65_500, 65_536), 1, 2]))
    assert first.lost == 0
    later = Receipts(first.receipts).sort(packets([10, 11, 15]))
    assert (later.lost, later.lost_is_exact) == (10, True)


def test_a_step_back_is_a_loss_of_unknown_size():
    result = Receipts().sort(packets([*range(9_000, 9_050), 8_000]))
    assert (result.lost, result.lost_is_exact) == (1, False)


def test_brokers_that_do_not_count_report_no_loss():
    reuses_the_lowest = [*range(1, 700), *range(1, 500), *range(700, 900)]
    for ids in (reuses_the_lowest, [number * 7919 % 65_535 + 1 for number in range(100)]):
        assert Receipts().sort(packets(ids)).lost == 0


def test_retained_messages_dropped_at_a_subscribe_are_no_loss():
    assert Receipts().sort(packets(range(1, 100), flags=RETAIN) + packets([500])).lost == 0


def numbered(payloads, flags=0):
    return [(0x32 | flags, number, b"t", b"", b"%d" % payload) for number, payload in enumerate(payloads, 1)]


def test_a_broker_that_starts_again_at_1_reports_no_loss():
    stored = Receipts().sort(numbered(range(9_000))).receipts
    assert Receipts(stored).sort(numbered(range(9_000, 9_100)) + packets([300])).lost == 0


@given(st.integers(2, 50), st.integers(0, 50), st.integers(8, 100))
def test_redeliveries_under_new_ids_are_told_by_their_order(unacknowledged, unstored, first_batch):
    receipts = Receipts(Receipts().sort(numbered(range(100))).receipts)
    again = numbered(range(100 - unacknowledged, 100 + unstored), DUP)
    new = receipts.sort(again[:first_batch]).new + receipts.sort(again[first_batch:]).new
    assert [int(packet[4]) for packet in new] == list(range(100, 100 + unstored))


@pytest.mark.parametrize("cycle", [[5], [5, 6], [5, 5, 6, 7]])
def test_what_a_device_may_have_said_again_is_kept_where_ids_start_over(cycle):
    stored = Receipts().sort(numbered(cycle * 2) + numbered(cycle * 2)).receipts
    assert len(Receipts(stored).sort(numbered(cycle, DUP)).new) == len(cycle)
