import ssl

import pytest
import trustme
from paho.mqtt import publish

from quadwatch.operations.blocking import dynamic_security
from quadwatch.settings import Settings
from support.processes import GatewayProcess, wait_for
from support.shipped import ShippedMosquitto

CA = trustme.CA()


def save(certificate, folder, name):
    certificate.cert_chain_pems[0].write_to_path(folder / f"{name}.pem")
    certificate.private_key_pem.write_to_path(folder / f"{name}.key")
    return {"QUADWATCH_CERT_FILE": str(folder / f"{name}.pem"), "QUADWATCH_KEY_FILE": str(folder / f"{name}.key")}


def tls_broker(tmp_path, host="127.0.0.1"):
    broker = ShippedMosquitto(tmp_path / "broker", tls=True)
    certs = broker.folder / "config/certs"
    CA.cert_pem.write_to_path(certs / "ca.pem")
    save(CA.issue_cert(host), certs, "broker")
    return broker


def tls_gateway(broker, tmp_path, issuer=CA, trusts_ca=True):
    env = save(issuer.issue_cert("client.example", common_name="gateway"), tmp_path, "gateway") if issuer else {}
    env |= {"QUADWATCH_CA_FILE": str(broker.folder / "config/certs/ca.pem")} if trusts_ca else {}
    return GatewayProcess(f"mqtts://127.0.0.1:{broker.tls_port}", tmp_path / "data", env=env)


@pytest.mark.slow
def test_a_certificate_from_the_private_ca_is_a_login_with_its_own_topics(tmp_path):
    device = ssl.create_default_context(cadata=CA.cert_pem.bytes().decode())
    CA.issue_cert("client.example", common_name="alder/101/lamp").configure_cert(device)
    with tls_broker(tmp_path) as broker, tls_gateway(broker, tmp_path) as gateway:
        messages = [("campus/alder/101/camera", '{"a": 1, "b": 2}', 1), ("campus/alder/101/lamp", '{"a": 1}', 1)]
        publish.multiple(messages, "127.0.0.1", broker.tls_port, tls=device)
        assert wait_for(lambda: gateway.metric("rows_scored_total")) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("host", "changes", "cause"),
    [
        ("127.0.0.1", {"trusts_ca": False}, "certificate verify failed"),
        ("another.example", {}, "mismatch"),
        ("127.0.0.1", {"issuer": None}, ""),
        ("127.0.0.1", {"issuer": trustme.CA()}, ""),
    ],
    ids=["unknown CA", "another host's certificate", "no client certificate", "client certificate of another CA"],
)
def test_a_connection_that_does_not_verify_is_not_made(tmp_path, host, changes, cause):
    with tls_broker(tmp_path, host) as broker:
        gateway = tls_gateway(broker, tmp_path, **changes).start(until="/healthz")
        try:
            wait_for(lambda: "No connection to" in gateway.log(), what="the gateway's warning")
            assert cause in gateway.log()
            assert gateway.status("/readyz") == 503
            assert "New client connected" not in broker.log()
        finally:
            gateway.stop()


def test_a_blocked_certificate_can_publish_nothing(tmp_path):
    device = ssl.create_default_context(cadata=CA.cert_pem.bytes().decode())
    CA.issue_cert("client.example", common_name="alder/101/lamp").configure_cert(device)
    with tls_broker(tmp_path) as broker, broker.peer("gateway") as reader:
        settings = Settings(broker=broker.url, **broker.settings())
        for change, payload in ((dynamic_security.disable, "blocked"), (dynamic_security.enable, "free")):
            change(settings, "alder/101/lamp")
            publish.single("campus/alder/101/lamp", payload, 1, hostname="127.0.0.1", port=broker.tls_port, tls=device)
        assert wait_for(lambda: reader.received) == [("campus/alder/101/lamp", b"free")]
