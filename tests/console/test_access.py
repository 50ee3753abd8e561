import json
import re
import time
from contextlib import closing

import pytest

from quadwatch.console import local
from quadwatch.console.access import OWN_PAGE_HEADER
from quadwatch.console.login import login_link
from quadwatch.domain.accounts import Account
from quadwatch.store import credentials
from support.api import http_client, new_token
from support.console import run

OWN_PAGE = {OWN_PAGE_HEADER: "1"}
SILENCE = {"kind": "silent", "seconds": 60, "reason": "works"}


@pytest.fixture
def stranger(site):
    with http_client(site.url) as client:
        yield client


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_everything_but_metrics_and_health_needs_a_login(site, stranger):
    paths = site.get("/openapi.json")["paths"]
    assert {"/api/v1/incidents", "/api/v1/devices", "/api/v1/silences", "/api/v1/models"} <= paths.keys()
    routes = [(method, re.sub(r"{[^}]+}", "x", path)) for path, methods in paths.items() for method in methods]
    routes += [("get", path) for path in ("/", "/api/v1/openapi.json", "/web/index.html", "/web/chart.js")]
    for headers in ({}, bearer("qw_wrong")):
        codes = {(method, path): stranger.request(method, path, headers=headers).status_code for method, path in routes}
        assert {path for (_, path), code in codes.items() if code != 401} == {"/metrics", "/healthz", "/readyz"}


def test_a_token_is_stored_hashed_names_its_operator_and_can_be_replaced_or_revoked(site, stranger):
    def operator(token):
        return stranger.get("/api/v1/status", headers=bearer(token)).json().get("operator")

    first = site.run("token", "grace").stdout.strip()
    assert operator(first) == "grace"
    assert not any(first.encode() in path.read_bytes() for path in site.data_dir.glob("quadwatch.db*"))
    second = json.loads(site.run("token", "grace", "--json").stdout)["token"]
    assert (operator(first), operator(second)) == (None, "grace")
    assert [each["operator"] for each in json.loads(site.run("token", "--json").stdout)] == ["ada", "grace"]
    stranger.post("/login", json={"token": second}, headers=OWN_PAGE).raise_for_status()
    site.run("token", "grace", "--revoke")
    assert operator(second) is None
    assert stranger.get("/api/v1/status").status_code == 401


@pytest.mark.parametrize("name", ["gateway", "root@local", "two words", "a\x1b[2J", ""])
def test_names_that_could_mislead_get_no_token(tmp_path, name):
    assert "a name is" in run("token", name, "--data-dir", tmp_path, expect=2).stderr


def test_a_link_logs_in_and_logging_out_ends_the_session(site, stranger):
    link = site.run("login").stdout.strip()
    answer = stranger.get(link)
    assert answer.status_code == 303
    assert "HttpOnly" in answer.headers["Set-Cookie"]
    assert "SameSite=lax" in answer.headers["Set-Cookie"]
    assert stranger.get("/api/v1/status").json()["operator"].endswith("@local")
    assert stranger.get("/api/v1/status", headers=bearer(link.partition("=")[2])).status_code == 401
    kept = dict(stranger.cookies)
    stranger.post("/logout", headers=OWN_PAGE).raise_for_status()
    stranger.cookies.update(kept)
    assert stranger.get("/api/v1/status").status_code == 401


def test_a_link_works_once_and_an_unused_one_dies_with_the_session(site, stranger):
    used, spare = (login_link(site.settings, site.url, Account("ada", "admin")) for _ in range(2))
    assert stranger.get(used).headers["Location"] == "./"
    with http_client(site.url) as other:
        assert other.get(used).headers["Location"] == "./?expired"
        assert not other.cookies
    stranger.post("/logout", headers=OWN_PAGE).raise_for_status()
    assert [stranger.get(link).headers["Location"] for link in (used, spare)] == ["./?expired"] * 2


def test_an_expired_link_does_not_log_in(site, stranger):
    answer = stranger.get(login_link(site.settings, site.url, Account("ada", "admin"), lifetime=-1))
    assert answer.headers["Location"] == "./?expired"
    assert not stranger.cookies


def test_a_cookie_alone_changes_nothing(site, stranger):
    token = new_token(site.data_dir, "grace")
    assert stranger.post("/login", json={"token": token}).status_code == 403
    stranger.post("/login", json={"token": token}, headers=OWN_PAGE).raise_for_status()
    assert stranger.post("/api/v1/silences", json=SILENCE).status_code == 403
    assert stranger.post("/logout").status_code == 403
    asked = {"Origin": "http://other.test", "Access-Control-Request-Method": "POST"}
    assert "Access-Control-Allow-Origin" not in stranger.options("/api/v1/silences", headers=asked).headers
    assert site.get("/silences") == []
    assert stranger.post("/api/v1/silences", json=SILENCE, headers=OWN_PAGE).json()["author"] == "grace"


def test_a_large_body_is_refused_unread(stranger):
    assert stranger.post("/login", content=b" " * 70_000, headers=OWN_PAGE).status_code == 413
    assert stranger.post("/login", content=iter([b"{}"]), headers=OWN_PAGE).status_code == 411


def test_the_folders_key_is_private_and_dies_with_the_gateway(site):
    assert (site.data_dir / local.FILE_NAME).stat().st_mode & 0o777 == 0o600
    key = local.find(site.data_dir).key
    site.__exit__()
    assert "no running gateway" in site.run("status", expect=1).stderr
    with site:
        assert site.api.get("/status", headers=bearer(key)).status_code == 401


def test_a_gateway_named_by_url_needs_a_token(site):
    assert "QUADWATCH_TOKEN" in site.run("status", "--url", site.url, expect=2).stderr
    env = {"QUADWATCH_URL": site.url, "QUADWATCH_TOKEN": new_token(site.data_dir, "grace")}
    assert json.loads(run("status", "--json", env=env).stdout)["operator"] == "grace"
    assert "valid token" in run("status", env=env | {"QUADWATCH_TOKEN": "qw_old"}, expect=1).stderr


def test_an_operators_oldest_sessions_give_way(tmp_path):
    with closing(credentials.open_beside_gateway(tmp_path)) as db:
        db.execute("PRAGMA synchronous = OFF")
        now, ada = time.time(), Account("ada", "viewer")
        made = [credentials.issue(db, "session", ada, now + n, 3600) for n in range(credentials.MAX_PER_OPERATOR + 1)]
        assert [credentials.holder(db, "session", secret, now) for secret in made[:2]] == [None, ada]
