from quadwatch.demo.broker import embedded_broker
from quadwatch.settings.broker import broker_address
from support.processes import Peer, wait_for


def test_a_new_client_gets_only_the_retained_messages_that_it_asked_for():
    with embedded_broker() as url, Peer(port := broker_address(url).port, "#") as first:
        for topic in ("unwanted", "wanted"):
            first.publish(topic, "kept", retain=True)
        wait_for(lambda: len(first.received) == 2)
        with Peer(port, "wanted") as second:
            first.publish("wanted", "last")
            wait_for(lambda: ("wanted", b"last") in second.received)
            assert second.received == [("wanted", b"kept"), ("wanted", b"last")]
