import random

import pytest

from quadwatch.domain.broker import BROKER, Activity, ClientEvent
from quadwatch.domain.rows import Rejection
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.settings import Settings
from support import broker_log as log
from support.traffic import MONDAY, message

NOW = MONDAY
ANN = log.connected(NOW, "pump", "ann", "10.0.0.5")
DISALLOWED = "used disallowed feature (QoS too high, retain not supported, or bad AUTH method)"


def entries(*messages):
    decoder = Decoder(Settings(timezone="UTC"))
    return [entry for each in messages for entry in decoder.broker_entries(each)]


def events(*messages):
    return [ClientEvent.of(entry.rows) for entry in entries(*messages)]


def test_a_login_is_rows_with_the_login_as_principal():
    (entry,) = entries(*ANN)
    shared = {"timestamp": "2026-01-05T00:00:00Z", "principal": "ann", "device": BROKER}
    shared |= {"activity": "connect", "message": "event"}
    assert [row.public(entry.device) for row in entry.rows] == [
        shared | {"attribute": "client_id", "value": "pump"},
        shared | {"attribute": "address", "value": "10.0.0.5"},
    ]


@pytest.mark.parametrize(
    ("ending", "activity"),
    [
        ("disconnected.", Activity.DISCONNECT),
        ("has exceeded timeout, disconnecting.", Activity.CONNECTION_LOST),
        ("disconnected: Connection reset by peer.", Activity.CONNECTION_LOST),
        ("already connected, closing old connection.", Activity.TAKEN_OVER),
        ("disconnected due to malformed packet.", Activity.BAD_PACKET),
        ("[10.0.0.5:40000] disconnected.", Activity.DISCONNECT),
        ("[10.0.0.5:40000] disconnected: session taken over.", Activity.TAKEN_OVER),
        (f"[10.0.0.5:40000] disconnected: {DISALLOWED}.", Activity.CONNECTION_LOST),
        ("[10.0.0.5:40000] disconnected: bad socket read/write: Unknown error", Activity.CONNECTION_LOST),
        ("[10.0.0.5:40000] disconnected: administrative action.", Activity.DISCONNECT),
        ("[10.0.0.5:40000] disconnected: oversize payload.", Activity.BAD_PACKET),
    ],
)
@pytest.mark.parametrize("stamp", ["", "1767571200: ", "2026-01-05T00:00:00: ", "[2026-01-05 00:00:00]: "])
def test_an_ending_gets_its_session_s_login_and_address(ending, activity, stamp):
    ended = message(NOW, "$SYS/broker/log/N", f"{stamp}Client pump {ending}")
    assert events(*ANN, ended)[1] == (activity, "pump", "ann", "10.0.0.5")


@pytest.mark.parametrize("peer", ["10.0.0.5:40000", "(null):0"])
def test_on_2_1_a_resumed_session_is_not_taken_over(peer):
    left = log.line(NOW, "Client pump [10.0.0.5:40000] disconnected.")
    resumed = log.line(NOW, f"Client pump [{peer}] disconnected: session taken over.")
    found = events(*ANN, left, resumed, *log.connected(NOW, "pump", "ann", "10.0.0.5", 40001))
    assert [each.activity for each in found] == [Activity.CONNECT, Activity.DISCONNECT, Activity.CONNECT]


@pytest.mark.parametrize(
    ("reason", "activity"),
    [
        ("not authorised", Activity.LOGIN_REFUSED),
        ("bad username or password", Activity.LOGIN_REFUSED),
        ("protocol error", Activity.BAD_PACKET),
        ("Connection reset by peer", Activity.CONNECTION_LOST),
        (DISALLOWED, Activity.CONNECTION_LOST),
    ],
)
def test_on_2_1_an_address_before_a_login_is_no_client_id_and_its_socket_ends(reason, activity):
    ended = log.line(NOW, f"Client 10.6.6.6 [10.6.6.6:40000] disconnected: {reason}.")
    event, counters = entries(log.opened(NOW, "10.6.6.6"), ended, *log.counters(NOW + 30, 1, 500))
    assert ClientEvent.of(event.rows) == (activity, "", "", "10.6.6.6")
    assert {row.attribute: row.value for row in counters.rows}["waiting_sockets"] == 0


def test_a_refusal_gets_an_address_only_where_that_is_certain():
    mixed = [log.opened(NOW, "10.6.6.6"), *log.refused(NOW, "10.0.0.5"), log.refused(NOW, "")[1]]
    told = log.line(NOW, "Client pump [2001:db8::6:5] disconnected: not authorised.")
    found = events(*ANN, *log.refused(NOW, "10.6.6.6"), *mixed, *log.refused(NOW, "10.7.7.7"), told)
    assert [each.address for each in found[1:]] == ["10.6.6.6", "", "", "10.7.7.7", "2001:db8::6"]
    assert {(each.activity, each.login) for each in found[1:]} == {(Activity.LOGIN_REFUSED, "")}


def test_no_name_that_a_client_picks_makes_an_event_of_another():
    pieces = ["pump", " (p2, c1, k60", ", u'ann').", ").", " [10.0.0.5:40000]", " disconnected", ", not authorised"]
    pieces += [": not authorised", ".", " already connected, closing old connection", "Client ", "'", "x" * 440]
    pieces += ["New client connected from 10.0.0.5:1 as ", ": ", "<unknown>"]
    rng, read = random.Random(1), 0
    for _ in range(3_000):
        name, login = ("".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(2))
        if name == "pump":
            continue
        lines = [*log.connected(NOW, name, f"eve{login}", "10.6.6.6"), log.line(NOW, f"Client {name} disconnected.")]
        for each in lines:
            each.payload = each.payload[:999]
        for event in events(*ANN, *lines)[1:]:
            assert event.activity in (Activity.CONNECT, Activity.DISGUISED_CONNECT, Activity.DISCONNECT), name
            assert event.client_id != "pump" and event.login != "ann" and event.address != "10.0.0.5", name
            read += event.activity is Activity.CONNECT
    assert read > 1_000


def test_a_line_cut_just_after_a_forged_ending_names_no_one():
    start, ending = "1767571200: New client connected from 10.6.6.6:1 as ", " (p2, c1, k60, u'ann')."
    cut = start.ljust(999 - len(ending), "x") + ending
    assert events(message(NOW, "$SYS/broker/log/N", cut)) == [(Activity.DISGUISED_CONNECT, "", "", "10.6.6.6")]


def test_only_the_broker_s_own_lines_are_read():
    text = ANN[1].payload.decode()
    quoting = log.line(NOW, f"Bad socket read/write on client x: {text[12:]}")
    others = [message(NOW, "$SYS/broker/log/M/subscribe", text), message(NOW, ANN[1].topic, text, retain=True)]
    assert entries(quoting, *others, message(NOW, "$SYS/broker/uptime", "nan")) == []


def test_no_payload_speaks_as_the_broker():
    row = {"timestamp": NOW, "principal": "ann", "device": BROKER, "activity": "connect", "message": "data"}
    forged = message(NOW, "campus/x", row | {"attribute": "client_id", "value": "pump"})
    assert isinstance(Decoder(Settings(timezone="UTC")).decode(forged), Rejection)


def test_counters_come_once_a_minute_and_at_a_restart():
    sockets = [log.opened(NOW + 20, "10.6.6.6", port) for port in range(3)]
    ticks = [each for second in range(0, 70, 10) for each in log.counters(NOW + second, second, 500 + second)]
    found = entries(*ticks[:4], *sockets, *ticks[4:], *log.counters(NOW + 70, 1, 3))
    assert [[row.value for row in entry.rows] for entry in found] == [[0, 500, 0], [60, 560, 3], [1, 3, 3]]


def test_emqx_events_are_read_from_the_payload():
    topic, body = "$SYS/brokers/emqx@a/clients/pump", {"clientid": "pump", "username": "ann", "ipaddress": "10.0.0.5"}
    found = events(
        message(NOW, f"{topic}/connected", body),
        message(NOW, f"{topic}/disconnected", body | {"reason": "discarded", "username": "undefined"}),
        message(NOW, f"{topic}/connected", "[1"),
    )
    assert found == [(Activity.CONNECT, "pump", "ann", "10.0.0.5"), (Activity.TAKEN_OVER, "pump", "", "10.0.0.5")]


def test_a_token_used_as_a_login_is_not_stored():
    token = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.c2lnbmF0dXJlLW9mLWFubg"
    (event,) = events(*log.connected(NOW, "506A793D-EBD5-A2F8-8FD3-07A006DC8C6D", token, "fe80::1"))
    assert event.login.startswith("digest:") and event[1::2] == ("506A793D-EBD5-A2F8-8FD3-07A006DC8C6D", "fe80::1")
