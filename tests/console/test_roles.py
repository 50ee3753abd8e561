import json
import re
import sqlite3
from contextlib import closing
from hashlib import sha256

import pytest
from playwright.sync_api import expect

from quadwatch.console.access import OWN_PAGE_HEADER
from quadwatch.domain.accounts import ACCESS_ROLES, Account
from quadwatch.store import credentials, database
from support.api import api_client, http_client
from support.browser import enter, press

OWN_PAGE = {OWN_PAGE_HEADER: "1"}
ROOM = "campus/alder/101/box"
# Any other route that changes something is an admin's, and any that reads is a viewer's.
LEAST_ROLE = {
    **dict.fromkeys(["post /login-links", "post /tunings/preview"], "viewer"),
    **dict.fromkeys([f"post /incidents/x/{act}" for act in ("acknowledge", "notes", "owner", "verdict")], "operator"),
    **dict.fromkeys(["post /silences", "delete /silences/x", "post /tunings", "delete /tunings/x"], "operator"),
    **dict.fromkeys(["post /devices/relearn", "post /test-alert"], "operator"),
}


@pytest.mark.parametrize("role", ACCESS_ROLES)
def test_every_route_is_open_to_its_role_and_to_no_lesser_one(site, role):
    paths = {path: methods for path, methods in site.get("/openapi.json")["paths"].items() if "/api/" in path}
    routes = [(method, re.sub(r"{[^}]+}", "x", path[7:])) for path, methods in paths.items() for method in methods]
    assert LEAST_ROLE.keys() < {" ".join(route) for route in routes}
    with api_client(site, "grace", role) as api:
        for method, path in routes:
            least = LEAST_ROLE.get(f"{method} {path}", "viewer" if method == "get" else "admin")
            answer = api.request(method, path, params={"unknown": 1})  # so that one that is let in does nothing
            assert answer.status_code == (422 if Account("", role).is_at_least(least) else 403), (method, path)


def test_only_an_admin_holds_back_a_danger(site):
    site.hear(ROOM, {"water_leak": True})
    (leak,) = site.get("/incidents")
    silence = {"device": ROOM, "seconds": 60, "reason": "works"}
    with api_client(site, "grace", "operator") as api:
        refused = api.post("/silences", json=silence | {"dangers": True})
        assert refused.json()["detail"] == "holding back dangers needs the role admin, and grace has the role operator"
        assert api.post("/silences", json=silence).json()["covers"] == 0
        assert api.post(f"/incidents/{leak['id']}/verdict", json={"verdict": False}).status_code == 403
        assert api.post(f"/incidents/{leak['id']}/acknowledge").json()["status"] == "firing"
        site.hear(ROOM, {"water_leak": False})
        assert api.post(f"/incidents/{leak['id']}/verdict", json={"verdict": False}).status_code == 200
    assert site.post("/silences", **silence, dangers=True)["dangers"]


def test_a_token_keeps_its_role_when_replaced_and_hands_it_to_its_sessions_and_links(site):
    def make(*options):
        return json.loads(site.run("token", "grace", "--json", *options).stdout)

    *earlier, made = make(), make("--role", "viewer"), make()
    assert [each["role"] for each in (*earlier, made)] == ["operator", "viewer", "viewer"]
    assert "viewer" in site.run("token").stdout
    assert "--role is for" in site.run("token", "--role", "admin", expect=2).stderr
    with http_client(site.url) as first, http_client(site.url) as second:
        first.post("/login", json={"token": made["token"]}, headers=OWN_PAGE)
        second.get(first.post("/api/v1/login-links", headers=OWN_PAGE).json()["url"])
        assert [each.get("/api/v1/status").json()["role"] for each in (first, second)] == ["viewer"] * 2


def test_a_token_from_before_roles_may_still_do_everything(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        earlier = [each for each in database.migrations() if each.name < "096"]
        patch.setattr(database, "migrations", lambda: earlier)
        database.upgrade(tmp_path)
    with closing(sqlite3.connect(tmp_path / database.FILE_NAME, isolation_level=None)) as db:
        db.execute("INSERT INTO credentials VALUES (?, 'token', 'ada', 0, NULL)", (sha256(b"qw_old").digest(),))
    with closing(credentials.open_beside_gateway(tmp_path)) as db:
        assert credentials.holder(db, "token", "qw_old", 1) == Account("ada", "admin")


@pytest.mark.slow
@pytest.mark.parametrize(("role", "shown"), [("viewer", 0), ("operator", 2), ("admin", 3)])
def test_a_page_offers_only_what_the_role_may_do(site, page, role, shown):
    site.incident(ROOM)
    enter(page, site, f"devices?name={ROOM}", role=role)
    expect(page.locator(".alarm button:visible")).to_have_text(["Silence…", "Relearn…", "Retire…"][:shown])


@pytest.mark.slow
def test_logging_out_ends_every_session_and_tab_of_the_browser(site, page):
    enter(page, site)
    first, other = page.context.cookies(), page.context.new_page()
    enter(other, site, operator="grace")
    press(other, "Log out")
    for tab in (page, other):
        expect(tab.get_by_label("Your token")).to_be_visible()
    with http_client(site.url, cookies={each["name"]: each["value"] for each in first}) as client:
        assert client.get("/api/v1/status").status_code == 401


@pytest.mark.slow
@pytest.mark.parametrize(("role", "shown"), [("operator", 0), ("admin", 1)])
def test_only_an_admin_is_offered_to_change_the_inventory(site, page, role, shown):
    site.hear(ROOM, {"AI_1": 3})
    for address, button in ((f"devices?name={ROOM}", "Correct name or place…"), ("setup", "Answer…")):
        enter(page, site, address, role=role)
        expect(page.locator("button", has_text=button)).to_be_attached()
        expect(page.get_by_role("button", name=button)).to_have_count(shown)
