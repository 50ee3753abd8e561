"""Stand-ins for services that keep alerts. Each checks a request as the service's API describes it, and acts on it."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


class _Pager:
    """`alerts` are all that were ever opened. A request that breaks a rule gets 422, and fails the test at the end."""

    def __init__(self, monkeypatch):
        self.alerts, self.requests, self.faults, self.outage = [], 0, [], False
        pager, lock = self, threading.Lock()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, code = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), pager.accepted
                with lock:
                    try:
                        if pager.outage:
                            code = 503
                        else:
                            pager.take(self.command, urlsplit(self.path), self.headers, body)
                    except (AssertionError, KeyError) as fault:
                        pager.faults.append((self.path, body, fault))
                        code = 422
                    pager.requests += 1
                self.send_response(code)
                self.end_headers()
                self.wfile.write(b'{"result": "accepted", "requestId": "no-id-of-an-alert"}')

            do_PUT = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.redirect(monkeypatch, f"http://127.0.0.1:{self._server.server_port}")

    def open(self):
        return [alert for alert in self.alerts if alert["is_open"]]

    def _find(self, key):
        return next((alert for alert in self.open() if alert["key"] == key), None)

    def _trigger(self, key, text, urgency, updates=True):
        if (alert := self._find(key)) is None:
            self.alerts.append({"key": key, "is_open": True, "texts": [text], "urgency": urgency})
        elif updates:
            alert["texts"].append(text)
            alert["urgency"] = urgency

    def _close(self, key):
        if alert := self._find(key):
            alert["is_open"] = False

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self.faults


class PagerDuty(_Pager):
    url, accepted, urgencies = "pagerduty://routing@key", 202, ("critical", "warning", "info")

    def redirect(self, monkeypatch, address):
        from apprise.plugins.pagerduty import PAGERDUTY_API_LOOKUP

        monkeypatch.setitem(PAGERDUTY_API_LOOKUP, "us", f"{address}/v2/enqueue")

    def take(self, method, url, headers, body):
        assert (method, url.path, body["routing_key"]) == ("POST", "/v2/enqueue", "routing")
        assert 0 < len(body["dedup_key"]) <= 255
        if body["event_action"] == "resolve":
            return self._close(body["dedup_key"])
        event = body["payload"]
        assert body["event_action"] == "trigger" and len(event["summary"]) <= 1024 and event["source"]
        return self._trigger(body["dedup_key"], event["summary"], event["severity"])


class Splunk(_Pager):
    url, accepted, urgencies = "splunk://routing@key", 200, ("CRITICAL", "WARNING", "INFO")

    def redirect(self, monkeypatch, address):
        monkeypatch.setattr("apprise.plugins.splunk.NotifySplunk.notify_url", address + "/{apikey}/{routing_key}")

    def take(self, method, url, headers, body):
        assert (method, url.path) == ("POST", "/key/routing") and len(body["state_message"]) <= 20_480
        if body["message_type"] == "RECOVERY":
            return self._close(body["entity_id"])
        text = f"{body['entity_display_name']}\n{body['state_message']}"
        return self._trigger(body["entity_id"], text, body["message_type"])


class Opsgenie(_Pager):
    url, accepted, urgencies = "opsgenie://key", 202, ("P1", "P3", "P5")

    def redirect(self, monkeypatch, address):
        from apprise.plugins.opsgenie import OPSGENIE_API_LOOKUP

        monkeypatch.setitem(OPSGENIE_API_LOOKUP, "us", f"{address}/v2/alerts")

    def take(self, method, url, headers, body):
        assert headers["Authorization"] == "GenieKey key"
        if url.path == "/v2/alerts":
            assert method == "POST" and len(body["message"]) <= 130 and len(body["alias"]) <= 512
            text = f"{body['message']}\n{body['description']}"
            return self._trigger(body["alias"], text, body["priority"], updates=False)  # a repeat is only counted
        found = re.fullmatch(r"/v2/alerts/([^/]+)/(close|notes|priority)", url.path)
        assert found and parse_qs(url.query) == {"identifierType": ["alias"]}
        assert method == ("PUT" if found[2] == "priority" else "POST")
        if found[2] == "close":
            self._close(unquote(found[1]))
        elif (alert := self._find(unquote(found[1]))) and found[2] == "notes":
            alert["texts"].append(body["note"])
        elif alert:
            alert["urgency"] = body["priority"]
        return None


class Jira(Opsgenie):
    url = "jira://key"

    def redirect(self, monkeypatch, address):
        from apprise.plugins.jira import JIRA_API_LOOKUP

        monkeypatch.setitem(JIRA_API_LOOKUP, "us", f"{address}/v2/alerts")
