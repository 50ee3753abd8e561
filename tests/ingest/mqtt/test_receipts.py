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
