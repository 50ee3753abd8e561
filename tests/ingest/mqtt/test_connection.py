"""The connection alone, with brokers that have limits and rules."""

import os
import resource
import ssl
import subprocess
import time
from contextlib import ExitStack, closing

import pytest
import trustme

from quadwatch.ingest.mqtt import connection, outgoing
from quadwatch.ingest.mqtt.connection import Connection
from quadwatch.ingest.mqtt.filters import Filters
from quadwatch.ingest.mqtt.probe import Denied, Probe
from quadwatch.settings.broker import BrokerSettings
from support.processes import Mosquitto, Peer, free_port
from support.strict_broker import StrictBroker

OPEN = "allow_anonymous true\n"


def connect(url, client_id="gateway", **settings):
    settings = BrokerSettings(broker=url, **settings)
    return closing(Connection(settings, client_id, Filters(settings.topic)))


def run_until(condition, *links):
    """Gives the payloads that came meanwhile, which the condition is asked about."""
    payloads, deadline = [], time.monotonic() + 120
    while not condition(payloads):
        assert time.monotonic() < deadline, [list(link.problems) for link in links]
        for link in links:
            link.acknowledge(batch := link.receive(0.02))
            payloads += [packet[4] for packet in batch.packets if not packet[2].startswith((b"$", b"quadwatch/"))]
    return payloads


def settle(link):
    run_until(lambda _: link.subscribed and not link.is_sending, link)


def problem(link, words):
    run_until(lambda _: any(words in each for each in link.problems), link)
    return next(each for each in link.problems if words in each)


def test_no_more_is_sent_at_once_than_the_broker_takes():
    with StrictBroker(connack=b"\x21\0\1", window=1) as broker, connect(broker.url, prefix="north") as link:
        run_until(lambda _: link.connected, link)
        for token in range(12):
            link.publish("north/alerts/x", b"1", False, token)
        run_until(lambda _: len(link.delivered) == 12 or link.connects > 1, link)
        assert (link.delivered, link.connects, len(broker.published)) == (list(range(12)), 1, 14)


@pytest.mark.parametrize("limit", ["retain_available false", "max_qos 0", "max_qos 0\nretain_available false"])
def test_a_broker_without_retained_messages_or_qos_1_gets_what_it_takes(tmp_path, limit):
    with Mosquitto(tmp_path / "broker", OPEN + limit) as broker, Peer(broker.port) as peer, connect(broker.url) as link:
        settle(link)
        link.publish("quadwatch/active/1", b"firing", True, 7)
        run_until(lambda _: link.delivered == [7] and ("quadwatch/active/1", b"firing") in peer.received, link)
        assert (link.connects, list(link.problems)) == (1, [])


def test_a_packet_above_the_brokers_limit_is_left_out_and_the_next_is_sent(tmp_path, caplog):
    with Mosquitto(tmp_path / "broker", f"{OPEN}max_packet_size 500") as broker, connect(broker.url) as link:
        settle(link)
        for token, extra in enumerate((1, 0)):
            link.publish("quadwatch/x", bytes(link.limits.payload_bytes("quadwatch/x") + extra), False, token)
        run_until(lambda _: link.delivered == [0, 1], link)
        assert link.connects == 1 and caplog.text.count("no packet above 500 bytes") == 1


@pytest.mark.parametrize(
    ("code", "words"),
    [(0x85, "Set client_id"), (0x86, "QUADWATCH_PASSWORD"), (0x89, "overloaded"), (0x8A, "ban"), (0x9D, "--broker")],
)
def test_a_refusal_is_given_its_own_reason(code, words):
    with StrictBroker(refusal=code) as broker, connect(broker.url) as link:
        assert ("PASSWORD" in problem(link, words)) == (code == 0x86)
        with pytest.raises(Denied) as raised, Probe(BrokerSettings(broker=broker.url)):
            pass
        assert words in raised.value.advice
        broker.refusal = 0
        settle(link)
        assert not list(link.problems)


def test_a_refusal_of_every_topic_says_what_to_do_on_emqx():
    with StrictBroker(refuses=["#"]) as broker, connect(broker.url, username="watch") as link:
        assert '{allow, {username, "watch"}, subscribe, ["#"]}.' in problem(link, "--topic 'campus/#'")
        assert not link.subscribed


@pytest.mark.parametrize("rule", [{"refuses": ["$SYS/broker/log/#"]}, {"hangs_up_on": [b"$SYS"]}])
def test_it_works_without_the_brokers_own_topics(rule):
    with StrictBroker(**rule) as broker, connect(broker.url) as link:
        settle(link)
        assert "quadwatch/status" in broker.published
        assert link.connects <= 3 and not list(link.problems)


@pytest.mark.parametrize("takes_wills", [True, False])
def test_a_login_that_may_not_publish_listens_until_it_may(monkeypatch, takes_wills):
    rules = {"hangs_up_on": [b"quadwatch/status"], "takes_wills": takes_wills}
    with StrictBroker(**rules) as broker, connect(broker.url) as link:
        assert "write below quadwatch/" in problem(link, "only listens")
        settle(link)
        broker.send("campus/a", "1")
        assert run_until(len, link) == [b"1"]
        assert (link.connects, link.room) == (3, 0)

        broker.hangs_up_on, rounds = (), link.rounds
        monkeypatch.setattr(connection, "time", Ahead(connection.FIRST_PUBLISH_RETRY))
        run_until(lambda _: not list(link.problems), link)
        assert link.room and link.rounds > rounds and link.connects == 3


def test_a_broker_that_confirms_nothing_is_named_and_tried_again_on_a_new_connection(monkeypatch):
    monkeypatch.setattr(outgoing, "CONFIRM_TIME", 0.1)
    monkeypatch.setattr(connection, "FIRST_PUBLISH_RETRY", 0.1)
    with StrictBroker() as broker, connect(broker.url) as link:
        broker.confirms = False
        problem(link, "confirms nothing")
        broker.confirms = True
        run_until(lambda _: not list(link.problems), link)
        assert link.connects > 1 and not link.is_sending


def test_websockets_carry_large_and_small_messages_also_over_tls(tmp_path):
    ca, plain, secure = trustme.CA(), free_port(), free_port()
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    ca.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "broker.pem")
    listener = "listener {} 127.0.0.1\nprotocol websockets\nsocket_domain ipv4\n"
    config = f"{OPEN}{listener.format(plain)}{listener.format(secure)}certfile {pem}\nkeyfile {pem}"
    sent = [b"%d" % number * size for number, size in enumerate([1, 200_000, *[3] * 50])]
    ways = {f"ws://127.0.0.1:{plain}": {}, f"wss://127.0.0.1:{secure}/mqtt": {"ca_file": tmp_path / "ca.pem"}}
    with Mosquitto(tmp_path / "broker", config) as broker, Peer(broker.port) as peer:
        for url, settings in ways.items():
            with connect(url, url[:3].strip(":"), **settings) as link:
                settle(link)
                for payload in sent:
                    peer.publish("campus/a", payload, wait=False)
                assert run_until(lambda payloads: len(payloads) == len(sent), link) == sent


class Ahead:
    sleep = staticmethod(time.sleep)

    def __init__(self, seconds):
        self.monotonic = lambda: time.monotonic() + seconds


def test_two_clients_with_one_id_say_so(broker):
    with connect(broker.url, "twin") as one, connect(broker.url, "twin") as other:
        run_until(lambda _: all("the client id twin" in " ".join(link.problems) for link in (one, other)), one, other)
        assert not one.listens_only and not other.listens_only


def test_data_count_as_the_answer_to_a_ping_and_silence_does_not():
    with StrictBroker(connack=b"\x13\0\1") as broker, connect(broker.url) as link:  # a keep-alive of 1 s
        broker.answers_pings = False
        settle(link)
        run_until(lambda _: broker.send("campus/a", "1") or broker.pings >= 5 or link.connects > 1, link)
        assert link.connects == 1
        problem(link, "no longer answers")


def test_qos_1_flows_after_a_backlog_at_qos_0(tmp_path):
    config = f"{OPEN}max_queued_messages 100000\nqueue_qos0_messages true"
    with Mosquitto(tmp_path / "broker", config) as broker, Peer(broker.port) as peer:
        with connect(broker.url) as link:
            settle(link)
        for number in range(5_000):
            peer.client.publish("campus/a", str(number), qos=0)
        peer.publish("campus/a", "last")
        with connect(broker.url) as link:
            came = run_until(lambda payloads: b"last" in payloads, link)
            assert came[:5_000] == [b"%d" % number for number in range(5_000)]
            peer.publish("campus/a", "live")
            run_until(lambda payloads: b"live" in payloads, link)
            assert link.connects == 2 and not list(link.problems)
        assert peer.received.count(("quadwatch/status", b"offline")) <= 2  # its two stops, and no last will


def test_it_works_past_descriptor_1023(broker, peer):
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual[0], 2048), usual[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, usual)
        for _ in range(1024):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        link = stack.enter_context(connect(broker.url))
        settle(link)
        stack.enter_context(Probe(BrokerSettings(broker=broker.url))).publish("campus/a", b"1")
        assert run_until(len, link) == [b"1"]


def openssl(folder, command):
    subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)


def test_a_private_ca_that_newer_pythons_refuse_is_explained_and_the_advice_works(tmp_path, monkeypatch):
    def strict(**arguments):
        context = usual(**arguments)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    usual, port = ssl.create_default_context, free_port()
    monkeypatch.setattr(ssl, "create_default_context", strict)
    new_key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    (tmp_path / "names").write_text("subjectAltName=IP:127.0.0.1\nauthorityKeyIdentifier=keyid\n")
    openssl(tmp_path, f"req -x509 {new_key} -subj /CN=ca -keyout ca.key -out ca.pem")
    openssl(tmp_path, f"req {new_key} -subj /CN=broker -keyout broker.key -out broker.csr")
    openssl(tmp_path, "x509 -req -in broker.csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names -out broker.pem")
    config = f"{OPEN}listener {port} 127.0.0.1\ncertfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.key"
    with (
        Mosquitto(tmp_path / "broker", config),
        connect(f"mqtts://127.0.0.1:{port}", ca_file=tmp_path / "ca.pem") as link,
    ):
        assert "keyUsage=critical,keyCertSign,cRLSign" in problem(link, "key usage")
        extensions = "-addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign,cRLSign"
        openssl(tmp_path, f"req -x509 -key ca.key -subj /CN=ca {extensions} -out ca.pem")
        settle(link)
