"""Real Apprise, against a real SMTP server and stand-ins for the other services, all on loopback."""

import email
import email.policy
import json
import re
import ssl
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme
from aiosmtpd.controller import Controller
from hypothesis import given
from hypothesis import strategies as st

from quadwatch.operations.notify import layout, notifications, test_notifications
from quadwatch.operations.notify.notifications import Line, Notification
from quadwatch.settings import Settings
from quadwatch.store.database import set_fact
from support.console import Site, run
from support.processes import free_port, wait_for
from support.traffic import message

OVEN, KILN, CELLAR = "campus/alder/101/oven", "campus/alder/102/kiln", "campus/birch/1/cellar"
CONSOLE = "https://qw.example"
ODD_NAME = "<!channel> @here <at>bo<b> [x](y) *z*"


class Mail:
    def __init__(self):
        self.notifications, self.refused = [], set()
        self._server = Controller(self, hostname="127.0.0.1", port=free_port(), ready_timeout=60, server_hostname="mx")
        self._server.start()

    def url(self, *names):
        to = ",".join(f"{name}@example.org" for name in names)
        return f"mailto://127.0.0.1:{self._server.port}?from=quadwatch@example.org&to={to}"

    async def handle_RCPT(self, _, __, envelope, address, ___):
        envelope.rcpt_tos.append(address)
        return "550 No such user" if address in self.refused else "250 OK"

    async def handle_DATA(self, _, __, envelope):
        self.notifications.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def wait(self, count):
        wait_for(lambda: len(self.notifications) >= count, what=f"{count} e-mails")
        return list(self.notifications)

    def close(self):
        self._server.stop()


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        body, code = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.code
        if code == 200:
            self.server.taken.append((self.path, self.headers, body))
        self.send_response(code)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@pytest.fixture
def mail():
    with closing(Mail()) as server:
        yield server


@pytest.fixture
def web(tmp_path, monkeypatch):
    """An HTTPS server that Apprise trusts."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.code, server.taken, server.host = 200, [], f"127.0.0.1:{server.server_port}"
        server.wait = lambda count: wait_for(lambda: len(server.taken) >= count and server.taken)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def parts(notification):
    return {part.get_content_type(): part for part in notification.walk()}


def test_an_e_mail_links_to_its_incident_and_carries_the_chart(tmp_path, broker, mail):
    earlier = [message(time.time() - 600 * step, OVEN, {"heat": 20 + step % 5}) for step in range(100, 0, -1)]
    with Site(broker, tmp_path / "data", notify=mail.url("ops"), console_url=CONSOLE).learn(earlier) as site:
        site.incident(CELLAR, "damp")
        incident = site.incident(OVEN)
        mail.wait(1)
        site.resolve_all()
        page, end = mail.wait(2)
        record = f"/incidents/{incident['id']}/notifications"
        wait_for(lambda: all(each["result"] == "delivered" for each in site.get(record)))
        assert [each["text"] for each in site.get(record)] == [
            "Alert to mqtt",
            "Alert to default (route default)",
            "Resolution to mqtt",
            "Resolution to default",
        ]
    assert (page["To"], page["Subject"]) == (
        "ops@example.org",
        f"Act now: Reading is past its limit · {incident['place']}",
    )
    assert end["Subject"] == f"Resolved: Reading was past its limit · {incident['place']}"
    html, chart = parts(page)["text/html"].get_content(), parts(page)["image/png"]
    assert f'href="{CONSOLE}/#/incidents/{incident["id"]}"' in html
    assert html.count(f'src="cid:{chart["Content-ID"].strip("<>")}"') == 1
    assert chart.get_content().startswith(b"\x89PNG")
    assert f"{CONSOLE}/#/incidents/{incident['id']}" in parts(page)["text/plain"].get_content()


def test_a_slow_chart_does_not_hold_back_its_page(tmp_path, broker, mail, monkeypatch, logged):
    monkeypatch.setattr("quadwatch.operations.reports.enclosures.CHART_TIME", 0)
    with Site(broker, tmp_path / "data", notify=mail.url("ops")) as site:
        site.hear(OVEN, {"heat": 1})
        site.incident(OVEN)
        assert "image/png" not in parts(mail.wait(1)[0])
    assert "took too long" in logged()


def test_a_name_adds_no_header_or_markup_to_an_e_mail(tmp_path, broker, mail):
    with Site(broker, tmp_path / "data", notify=mail.url("ops"), hard_limits=[{"attribute": "*", "max": 50}]) as site:
        site.hear("campus/alder/a\r\nBcc: bo@example.org/oven", {f"a\r\nBcc: bo@example.org\r\n\r\n{ODD_NAME}": 99})
        [page] = mail.wait(1)
    assert "Bcc" in page["Subject"] and page["Bcc"] is None
    assert "<b>" not in parts(page)["text/html"].get_content()


def test_one_wrong_address_does_not_flood_the_others(tmp_path, broker, mail):
    mail.refused.add("left@example.org")
    with Site(broker, tmp_path / "data", notify=mail.url("left", "ops")) as site:
        site.incident(OVEN)
        wait_for(lambda: site.metric("notifications_total", receiver="default", result="dropped"))
        [state] = site.assembly.notifier.deliveries.states()
    assert state.problem == "only some of its recipients were reached: the mail server answered 550"
    assert [notification["To"] for notification in mail.notifications] == ["ops@example.org"]


def test_the_weekly_report_is_attached_to_an_e_mail_and_summed_up_elsewhere(tmp_path, broker, mail, web):
    routes = [{"name": "weekly", "to": "default", "weekly_report": "mon 07:30"}]
    with Site(broker, tmp_path / "data", notify=[mail.url("boss"), f"ntfys://{web.host}/t"], routes=routes) as site:
        site.incident(OVEN)
        site.assembly.control.write(lambda db: set_fact(db, "weekly report weekly", time.time() - 8 * 86_400))
        wait_for(lambda: len(mail.notifications) == len(web.taken) == 2, seconds=240)
    [report] = mail.notifications[1].iter_attachments()
    assert report.get_filename() == "quadwatch-report.html" and "oven" in report.get_content()
    assert "oven" in web.taken[1][2]["message"]


def test_slack_teams_and_ntfy_get_the_page_and_no_name_acts_there(tmp_path, broker, web, monkeypatch):
    monkeypatch.setattr("apprise.plugins.slack.NotifySlack.webhook_url", f"https://{web.host}/slack")
    urls = ["slack://T000/B000/XXXX", f"workflows://{web.host}/flow/sesame", f"ntfys://{web.host}/pages"]
    with Site(broker, tmp_path / "data", notify=urls, console_url=CONSOLE) as site:
        incident = site.incident(f"campus/{ODD_NAME}/1/oven")
        ntfy, slack, teams = sorted(web.wait(3), key=lambda request: request[0])
    link = f"{CONSOLE}/#/incidents/{incident['id']}"
    assert slack[0] == "/slack/T000/B000/XXXX"
    [attachment] = slack[2]["attachments"]
    assert teams[0].startswith("/workflows/flow/triggers/manual/paths/invoke?") and "sig=sesame" in teams[0]
    card = teams[2]["attachments"][0]["content"]
    assert card["body"][1]["text"].startswith(card["body"][0]["text"]) and card["body"][1]["wrap"]
    assert "entities" not in card["msteams"]
    assert (ntfy[2]["topic"], ntfy[1]["X-Click"]) == ("pages", link)
    for title, text, ending in [
        (attachment["title"], attachment["text"], link),
        (card["body"][0]["text"], card["body"][1]["text"], f"[Open in Quadwatch]({link})"),
        (ntfy[2]["title"], ntfy[2]["message"], link),
    ]:
        assert title.startswith("Act now: ") and "99" in text and "channel" in text and text.endswith(ending)
        assert not set(title + text.removesuffix(ending)) & set("<>@[]*")


def test_a_failing_channel_is_tried_again_and_its_url_stays_secret(tmp_path, broker, web, logged):
    web.code, url = 503, f"ntfys://ops:s3cret@{web.host}/s3cret"
    with Site(broker, tmp_path / "data", notify=[url, f"ntfy://127.0.0.1:{free_port()}/s3cret"]) as site:
        incident = site.incident(OVEN)
        wait_for(lambda: all(each["problem"] for each in site.get("/status")["receivers"]))
        shown = [site.get("/status"), site.get(f"/incidents/{incident['id']}/notifications")]
        shown += [site.run("test-alert", expect=1).output, site.api.get(f"{site.url}/metrics").text]
        problems = [each["problem"] for each in shown[0]["receivers"]]
        assert problems == ["answered 503 Service Unavailable", "no answer (Connection refused)"]
        web.code = 200
        assert web.wait(1)[0][2]["title"] == f"Act now: {incident['title']} · {incident['place']}"
    settings = {"QUADWATCH_NOTIFY": url, "QUADWATCH_RECEIVERS__TEAM": url, "QUADWATCH_HEARTBEAT_URL": "http://h/s3cret"}
    shown += [run("check-config", *flags, env=settings).output for flags in ((), ("--json",))]
    assert "default" in logged() and "team" in shown[-1]
    assert "s3cret" not in str(shown) + logged()


def test_a_live_escalation_goes_on_after_a_restart_until_it_is_acknowledged(tmp_path, broker, mail):
    people = {name: mail.url(name) for name in ("first", "second", "third")}
    route = {"building": "alder", "to": "first", "escalate_to": ["second", "third"], "escalate_after": "1h"}
    site = Site(broker, tmp_path / "data", notify=mail.url("desk"), receivers=people, routes=[route])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("quadwatch.operations.notify.notifier.time", clock := Later())
        with site:
            incident = site.incident(OVEN)
            wait_for(lambda: site.metric("notifications_total", receiver="first", result="delivered"))
        clock.hours = 1
        with site:
            mail.wait(2)
            site.post(f"/incidents/{incident['id']}/acknowledge")
            clock.hours = 3
            wait_for(lambda: site.ask(lambda: site.db.execute("SELECT due FROM pagings").fetchall()) == [(None,)])
            site.incident(CELLAR)
            assert [notification["To"].partition("@")[0] for notification in mail.wait(3)] == [
                "first",
                "second",
                "desk",
            ]


class Later:
    hours, monotonic = 0, time.monotonic

    def time(self):
        return time.time() + 3600 * self.hours


def test_the_test_alert_tries_one_route_or_says_who_would_hear(tmp_path, broker, mail):
    people = {name: mail.url(name) for name in ("day", "night", "boss")}
    routes = [
        {"name": "days", "building": "alder", "hours": "working", "to": "day"},
        {"name": "nights", "hours": "outside", "to": "night", "escalate_to": "boss", "escalate_after": "20m"},
    ]
    with Site(broker, tmp_path / "data", notify=mail.url("desk"), receivers=people, routes=routes) as site:

        def who(*question):
            answer = json.loads(site.run("test-alert", "--json", *question).stdout)
            return [each["receiver"] for each in answer["recipients"] if each["when"] == "at once"]

        assert "The route days names the building alder, in which" in site.run("test-alert", "--who").stderr
        site.hear(OVEN, {"heat": 1})
        assert "Warning" not in site.run("test-alert", "--who").stderr
        assert who("--zone=alder/101", "--at=tue 10:00") == ["mqtt", "day"]
        assert who("--building=birch", "--at=tue 10:00") == ["mqtt", "default"]
        assert who("--incident", site.incident(KILN, "damp")["id"]) == ["mqtt"]
        said = site.run("test-alert", "--building=alder", "--at=sat 10:00").stdout
        assert "outside working hours" in said and "20 min later" in said and "when working hours begin" in said
        site.post("/silences", building="alder", seconds=3600, reason="works")
        assert "would reach no one" in site.run("test-alert", "--building=alder").stdout
        assert "there are: days, nights, default" in site.run("test-alert", "--route=night", expect=2).stderr
        assert mail.notifications == []
        site.run("test-alert", "--route=nights")
    assert sorted(notification["To"] for notification in mail.notifications) == [
        "boss@example.org",
        "night@example.org",
    ]


def test_a_long_headline_is_parted_between_clauses():
    seen, advice = f"the {'big ' * 20}freezer is at -2 °C", "Check its door, and then its compressor."
    notification = notifications.of_incident(
        test_notifications.imagined(0, f"{seen}. {advice}"), "opened", (), 0, Settings(timezone="UTC")
    )
    assert (notification.title, notification.lines[0].text) == (f"Act now: {seen}", advice)


def test_a_reminder_tells_only_the_present_age_of_its_trouble():
    incident = test_notifications.imagined(0, "it is warm since Thu 21:00 (5 min). Check it.")
    for why, ages in (("opened", ["5 min"]), ("reminder", ["2 h"])):
        sent = notifications.of_incident(incident, why, (), 7200, Settings(timezone="UTC"))
        assert re.findall(r"\((.*?)\)", " ".join([sent.title, *(line.text for line in sent.lines)])) == ages


def test_ordinary_names_and_units_are_left_as_they_are():
    text = "R&D/ahu_1 café: supply_temp -3.5 °C (40% of 12:30's), room#4"
    assert layout.inert(text) == text


@given(st.lists(st.text("<>@*_`[]()\\#:/&;\n aw."), max_size=30), st.integers(100, 1000))
def test_no_line_acts_as_markup_or_pushes_out_the_link(lines, most):
    notification = Notification("info", "title", list(map(Line, lines)), CONSOLE)
    for text, link in (
        (layout.as_text(notification, most), CONSOLE),
        (layout.as_markdown(notification, most), f"[{layout.LINK_TEXT}]({CONSOLE})"),
    ):
        assert len(text) <= most and text.endswith(link)
        assert not set(rest := text.removesuffix(link)) & set("<>@*`[]\\") and "://" not in rest
