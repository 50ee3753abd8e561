"""The files for Docker and systemd, as far as they can be checked without either running."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from quadwatch.settings.load import load
from support.shipped import ROOT

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def compose_config(*arguments, **variables):
    program = [path] if (path := shutil.which("docker-compose")) else ["docker", "compose"]
    command = [*program, "--env-file", os.devnull, "-f", ROOT / "docker-compose.yml", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_compose_accepts_the_file_and_starts_the_simulator_only_by_its_profile():
    usual = {"secrets", "mosquitto", "gateway", "prometheus", "alertmanager", "grafana"}
    assert set(compose_config("config", "--services").split()) == usual
    assert set(compose_config("--profile", "simulator", "config", "--services").split()) == {*usual, "simulator"}
    assert "0.0.0.0" not in compose_config("config")
    assert compose_config("config", MQTTS_BIND="0.0.0.0").count("0.0.0.0") == 1


def test_ports_bind_to_localhost_and_mounted_files_exist():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports
    assert all(re.match(r"(127\.0\.0\.1|\$\{\w+:-127\.0\.0\.1\}):", port) for port in ports)
    sources = {volume.partition(":")[0] for service in SERVICES.values() for volume in service["volumes"]}
    assert [source for source in sources if source.startswith(".") and not (ROOT / source).exists()] == []


@pytest.mark.parametrize("name", ["gateway", "simulator"])
def test_the_containers_variables_are_valid_settings(name, monkeypatch, tmp_path):
    for secret in (name, "gateway-admin"):
        (tmp_path / secret).write_text("generated")
    of_image = dict(re.findall(r"(QUADWATCH_\w+)=(\S+)", (ROOT / "Dockerfile").read_text()))
    variables = of_image | SERVICES[name]["environment"]
    for variable, value in variables.items():
        monkeypatch.setenv(variable, re.sub(r"\$\{\w+:-(.*)\}", r"\1", value).replace("/secrets", str(tmp_path)))
    assert load().model_fields_set >= {variable.removeprefix("QUADWATCH_").lower() for variable in variables}


def test_each_secret_belongs_to_the_user_that_reads_it():
    owners = dict(re.findall(r"make_secret ([\w-]+) (\d+)", (ROOT / "mosquitto/logins").read_text()))
    assert f"USER {owners['gateway']}:" in (ROOT / "Dockerfile").read_text()
    assert owners["gateway-admin"] == owners["gateway"]
    assert SERVICES["simulator"]["user"].startswith(f"{owners['simulator']}:")


@pytest.mark.slow
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "quadwatch.service"
    unit.write_text((ROOT / "systemd/quadwatch.service").read_text().replace("/opt/quadwatch", sys.prefix))
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert unit.name not in done.stderr  # an unknown key is only a warning


def test_the_lock_file_pins_every_dependency_and_names_no_address():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [
        *project["dependencies"],
        *(line for extra in project["optional-dependencies"].values() for line in extra),
    ]
    lock = (ROOT / "requirements.lock").read_text()
    pins = dict(re.findall(r"^([\w.-]+)==(\S+)", lock, re.MULTILINE))
    unmet = [
        str(need)
        for need in map(Requirement, wanted)
        if not ((pin := pins.get(canonicalize_name(need.name))) and need.specifier.contains(pin))
    ]
    assert not unmet, "run scripts/lock"
    assert "://" not in lock
