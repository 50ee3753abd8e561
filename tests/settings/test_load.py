import json
from datetime import date

import pytest

from quadwatch.domain.errors import UsageError
from quadwatch.settings.load import load
from support.console import run

CALENDAR = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nDTSTART;VALUE=DATE:20260501\nEND:VEVENT\nEND:VCALENDAR\n"


@pytest.fixture
def config(tmp_path):
    return tmp_path / "site.toml"


def problem(config, text):
    config.write_text(text)
    with pytest.raises(UsageError) as raised:
        load(config)
    return str(raised.value).replace(str(config), "FILE")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('brokr = "x"', "FILE: brokr is not a setting; the nearest is broker"),
        ('pasword = "hunter2"', "FILE: pasword is not a setting; the nearest is password"),
        (
            '[[hard_limits]]\nattribute = "co2"\nmax = 1\ndevise = "x"',
            "FILE: hard_limits[1].devise is not a setting; the nearest is device",
        ),
        (
            '[[hard_limits]]\nattribute = "co2"\nmax = 1\nprefix = "x"',
            "FILE: hard_limits[1].prefix is not a setting; move it above the first [table] line",
        ),
        (
            '[mqtt]\nusername = "x"',
            "FILE: mqtt is not a setting; remove the [mqtt] line, as its settings stand at the top of the file",
        ),
        ('data-dir = "a"\nData_Dir = "b"', "FILE: data_dir is set twice"),
    ],
)
def test_a_mistyped_setting_gets_its_name_the_file_and_advice(config, text, expected):
    assert problem(config, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "password = hunter2",
        'password = ["hunter2"]',
        'webhook = "hooks.example/hunter2"',
        "webhook = '[\"http://x/hunter2\"'",
        'alertmanager = ["http://ops:hunter2@"]',
        'broker = "mqtt://ops:hunter2@host"',
    ],
)
def test_no_error_shows_a_secret(config, text):
    said = problem(config, text)
    assert said.startswith("FILE")
    assert "hunter2" not in said


def test_a_mistyped_variable_and_a_bad_value_name_their_source(monkeypatch):
    monkeypatch.setenv("QUADWATCH_PASWORD", "hunter2")
    monkeypatch.setenv("QUADWATCH_SENSITIVITY", "loud")
    with pytest.raises(UsageError) as raised:
        load(listen="nowhere")
    lines = str(raised.value).split("\n")
    assert lines[0] == "QUADWATCH_PASWORD is not a setting; the nearest is QUADWATCH_PASSWORD"
    assert {line.partition(":")[0] for line in lines[1:]} == {"--listen", "QUADWATCH_SENSITIVITY"}


def test_the_variables_of_a_kubernetes_service_are_no_mistake(monkeypatch):
    links = {"PORT": "tcp://10.0.0.1:80", "SERVICE_HOST": "10.0.0.1", "SERVICE_PORT": "80", "PORT_80_TCP_PORT": "80"}
    for name, value in links.items():
        monkeypatch.setenv(f"QUADWATCH_{name}", value)
    assert load().prefix == "quadwatch"
    monkeypatch.setenv("QUADWATCH_PORT", "1883")
    with pytest.raises(UsageError, match="QUADWATCH_PORT is not a setting"):
        load()


def test_relative_paths_are_beside_the_file(config, tmp_path, monkeypatch):
    (tmp_path / "ca.pem").touch()
    (tmp_path / "term.ics").write_text(CALENDAR)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    for holidays in ('["term.ics", 2026-05-04]', '"term.ics, 2026-05-04"'):
        config.write_text(
            f'\ufeffData-Dir = "data"\r\nbroker = "mqtts://b"\r\nca_file = "ca.pem"\r\nholidays = {holidays}\r\n'
        )
        settings = load(config)
        assert (settings.data_dir, settings.ca_file) == (tmp_path / "data", tmp_path / "ca.pem")
        assert settings.holidays == {date(2026, 5, 1), date(2026, 5, 4)}


def test_receivers_in_a_variable_keep_their_commas(monkeypatch):
    monkeypatch.setenv("QUADWATCH_WEBHOOK", "https://a.example/?to=x,y, http://b.example")
    assert [url.get_secret_value() for url in load().webhook] == ["https://a.example/?to=x,y", "http://b.example"]


def test_check_config_shows_sources_and_hides_secrets(config):
    config.write_text('prefix = "file"\nusername = "file"\npassword = "hunter2"\nwebhook = "http://x/hunter2"')
    env = {"QUADWATCH_PREFIX": "variable"}
    shown = json.loads(run("check-config", "--config", config, "--json", env=env).stdout)
    assert (shown["settings"]["prefix"], shown["sources"]["prefix"]) == ("variable", "QUADWATCH_PREFIX")
    assert shown["sources"]["username"] == str(config)
    assert "hunter2" not in json.dumps(shown) + run("check-config", "--config", config).output
    config.write_text("brokr = 1")
    assert json.loads(run("check-config", "--config", config, "--json", expect=2).stdout)["valid"] is False


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[hard_limits]]\nattribute = "t"\nmax = 1\nfor = 15', r"hard_limits\[1\].for: expected a time with its unit"),
        ('[[hard_limits]]\nattribute = "t"\nmax = 1\nfor = "-5m"', "with its unit"),
        ('[[hard_limits]]\nattribute = "t"\nmax = 1\nfor = "5w"', "at most 30 days"),
        ('[[hard_limits]]\nattribute = "t"\nmax = 1\nfro = "5m"', "the nearest is for"),
        ('[[hard_limits]]\nattribute = "t"\nmin = 0\nmax = 1\nmargin = 2', "the margin leaves no reading"),
        ('[[tuning]]\nalerts = "never"', "give device, attribute or both"),
        ('[[tuning]]\ndevice = "lab/*"', "give sensitivity, alerts or both"),
        ('[tuning]\ndevice = "lab/*"\nalerts = "never"', r"write \[\[tuning\]\]"),
    ],
)
def test_a_mistake_in_tuning_is_named(tmp_path, text, cause):
    (config := tmp_path / "site.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        load(config)
