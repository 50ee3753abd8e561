"""No secret may show in a log, an error, a metric, a page, an alert or the data folder."""

import json

import pytest

from quadwatch.domain.errors import UsageError
from quadwatch.settings.load import load
from support.api import http_client, new_token
from support.processes import GatewayProcess, free_port, quadwatch, wait_for
from support.shipped import ShippedMosquitto

SECRET = "hunter2hunter2"
DEVICE = "campus/alder/101/lamp"


@pytest.mark.slow
def test_a_running_gateway_shows_no_secret(tmp_path):
    with ShippedMosquitto(tmp_path / "broker") as broker, broker.peer("operator") as operator:
        dead = f"127.0.0.1:{free_port()}"
        env = broker.variables("gateway") | {
            "QUADWATCH_WEBHOOK": f"http://{dead}/hooks/{SECRET}?key={SECRET}",
            "QUADWATCH_ALERTMANAGER": f"http://admin:{SECRET}@{dead}",
            "QUADWATCH_HARD_LIMITS": json.dumps([{"attribute": "watts", "max": 100}]),
        }
        with GatewayProcess(broker.url, tmp_path / "data", env=env) as gateway, broker.peer("simulator") as device:
            device.publish(DEVICE, f'{{"password": "{SECRET}", "watts": ')
            device.publish(DEVICE, {"watts": 900, "wifi_password": SECRET, "cloud": {"api_key": SECRET}})
            incident = wait_for(operator.alerts)[0]["id"]
            wait_for(lambda: gateway.log().count("Trying again") >= 2, what="both failed deliveries to be logged")
            token = new_token(gateway.data_dir)
            shown = {"alerts": str(operator.received)} | every_page(gateway, token, incident)
            for command in ("check-config", "status", "export"):
                done = quadwatch(command, env=env | {"QUADWATCH_DATA_DIR": str(gateway.data_dir)})
                shown[command] = done.stdout + done.stderr
    assert "bad_json" in shown["/api/v1/rejections"]
    assert "900" in shown["export"]
    shown |= {"log": gateway.log(), "broker's log": broker.log()}
    shown |= {file.name: file.read_text("latin-1") for file in gateway.data_dir.rglob("*") if file.is_file()}
    secrets = (SECRET, token, broker.login("gateway")[1])
    assert [place for place, text in shown.items() if any(secret in text for secret in secrets)] == []


def every_page(gateway, token, incident):
    with http_client(gateway.url, headers={"Authorization": f"Bearer {token}"}) as client:
        paths = client.get("/api/v1/openapi.json").json()["paths"]
        chosen = {"device": DEVICE, "name": DEVICE, "attribute": "watts"}

        def query(path):
            known = paths.get(path, {}).get("get", {}).get("parameters", ())
            return {each["name"]: chosen[each["name"]] for each in known if each["name"] in chosen}

        answers = {
            path: client.get(path.replace("{incident_id}", incident), params=query(path))
            for path in ["/", "/metrics", *(path for path, methods in paths.items() if "get" in methods)]
        }
    assert all(answer.status_code < 500 for answer in answers.values())
    return {path: f"{answer.headers.raw} {answer.text}" for path, answer in answers.items()}


@pytest.mark.slow
def test_a_refused_password_is_not_logged(tmp_path):
    with ShippedMosquitto(tmp_path / "broker") as broker:
        env = {"QUADWATCH_USERNAME": "gateway", "QUADWATCH_PASSWORD": SECRET}
        gateway = GatewayProcess(broker.url, tmp_path / "data", env=env).start(until="/healthz")
        try:
            wait_for(lambda: "refused" in gateway.log(), what="the refusal to be logged")
        finally:
            gateway.stop()
    assert SECRET not in gateway.log() + broker.log()


@pytest.mark.parametrize(
    "line",
    [
        f"password = {SECRET}",
        f'password = "{SECRET}',
        f'password = ["{SECRET}"]',
        f'pasword = "{SECRET}"',
        f'[broker]\npassword = "{SECRET}"',
        f'broker = "mqtt://gateway:{SECRET}@127.0.0.1"',
        f'broker = "mqtt://gateway:{SECRET}"',
        f'broker = "mqtt://gateway:{SECRET}/x@127.0.0.1"',
        f'broker = "mqtt://gateway:{SECRET}#x@127.0.0.1"',
        f'broker = "mqtt://gateway:[{SECRET}]@127.0.0.1"',
        f'broker = "mqtt://gateway:1234/{SECRET}@127.0.0.1"',
        f'webhook = "htp://127.0.0.1/{SECRET}"',
        f'webhook = "[{SECRET}"',
    ],
)
def test_an_error_in_the_settings_does_not_quote_a_secret(line, tmp_path):
    (tmp_path / "settings.toml").write_text(line)
    with pytest.raises(UsageError) as error:
        load(tmp_path / "settings.toml")
    assert SECRET not in str(error.value)
