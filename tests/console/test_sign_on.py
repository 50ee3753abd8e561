"""Behind a real nginx, which is set up with the manual's own text."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect
from pydantic import ValidationError

from quadwatch.console.access import OWN_PAGE_HEADER
from quadwatch.settings import Settings
from support.api import http_client
from support.browser import press
from support.console import Site
from support.processes import wait_for

MANUAL = (Path(__file__).parents[2] / "docs/tasks/access.md").read_text()
PROXY = "127.0.0.2"  # so that the test's own connections come from elsewhere
SIGN_ON = {"addresses": [PROXY], "admins": ["bms-admins"], "operators": ["facilities"], "logout_url": "/bye"}
CLAIM = {"X-Forwarded-User": "ada", "X-Forwarded-Groups": "bms-admins"}
SILENCE = {"kind": "silent", "seconds": 60, "reason": "works"}


@contextmanager
def nginx(folder, upstream):
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    assert program, "nginx is not installed; .ci/run installs it"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    groups, location = re.findall(r"```nginx\n(.*?)```", MANUAL, re.S)
    location = location.replace("http://127.0.0.1:9883", upstream).replace("/etc/nginx", str(folder))
    (folder / "people").write_text("".join(f"{name}:{{PLAIN}}secret\n" for name in ("ada", "grace", "zoë")))
    spools = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {spools} {groups}"
        f"server {{ listen 127.0.0.1:{port}; proxy_bind {PROXY};"
        f"location /bye {{ default_type text/plain; return 200 Bye; }} {location} }} }}"
    )

    def is_up():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            wait_for(is_up)
            yield f"http://127.0.0.1:{port}/quadwatch/"
        finally:
            process.kill()


@pytest.fixture
def site(tmp_path, broker):
    with Site(broker, tmp_path / "data", auth_proxy=SIGN_ON) as running, nginx(tmp_path, running.url) as running.front:
        yield running


def test_the_proxy_names_the_user_and_their_groups_give_the_role(site):
    def status(name, **headers):
        with http_client(site.front, auth=(name, "secret"), headers=headers) as client:
            return client.get("api/v1/status").json()

    assert [status(name)["role"] for name in ("ada", "grace")] == ["admin", "operator"]
    assert (found := status("grace", **CLAIM))["operator"] == "grace" and found["role"] == "operator"
    assert status("zoë", **CLAIM)["detail"].startswith("zoë is in no group")
    with http_client(site.front, auth=("grace", "secret")) as client:
        assert client.post("api/v1/silences", json=SILENCE).status_code == 403  # as from another site's page
        client.headers[OWN_PAGE_HEADER] = "1"
        assert client.post("api/v1/silences", json=SILENCE).json()["author"] == "grace"
        assert client.post("api/v1/login-links").status_code == 403
    assert site.get("/status")["by_proxy"] is False


def test_the_headers_count_for_nothing_from_anywhere_else(site):
    for headers in (CLAIM, CLAIM | {"X-Forwarded-For": PROXY}):
        with http_client(site.url, headers=headers) as client:
            assert {client.get(path).status_code for path in ("/", "/web/main.js", "/api/v1/status")} == {401}


def test_it_is_off_by_default(tmp_path, broker):
    with Site(broker, tmp_path) as plain, http_client(plain.url, headers=CLAIM) as client:
        assert client.get("/api/v1/status").status_code == 401


def test_a_proxy_that_passes_on_two_users_or_a_reserved_name_is_refused(site):
    with http_client(site.url, transport=httpx.HTTPTransport(local_address=PROXY)) as client:
        assert client.get("/api/v1/status", headers=CLAIM).status_code == 200
        assert "twice" in client.get("/api/v1/status", headers=[*CLAIM.items(), ("X-Forwarded-User", "eve")]).text
        assert client.get("/api/v1/status", headers=CLAIM | {"X-Forwarded-User": "gateway"}).status_code == 403


@pytest.mark.parametrize("table", [{"addresses": [PROXY]}, {"admins": ["a"]}, SIGN_ON | {"addresses": ["0.0.0.0/0"]}])
def test_settings_that_are_half_done_or_trust_everyone_are_refused(table):
    with pytest.raises(ValidationError, match="addresses"):
        Settings(auth_proxy=table)


@pytest.mark.slow
def test_a_browser_needs_no_token_and_logs_out_at_the_proxy(site, browser):
    incident = site.incident("campus/alder/101/box")
    with browser.new_context(http_credentials={"username": "grace", "password": "secret"}) as context:
        page = context.new_page()
        page.goto(f"{site.front}#/incidents/{incident['id']}")
        press(page, "Acknowledge")
        expect(page.locator(".notes")).to_contain_text("by grace")
        press(page, "Log out")
        expect(page.locator("body")).to_have_text("Bye")  # a context that is closed while it navigates may hang
