"""A gateway inside the test's own process, and a receiver of webhooks."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from click.testing import CliRunner

from quadwatch.cli.app import main
from quadwatch.console.server import serving
from quadwatch.domain.commands import EndReplay
from quadwatch.runtime import replay
from quadwatch.runtime.engine import Engine
from support.api import api_client
from support.processes import wait_for
from support.threaded import GatewayThread
from support.traffic import message

LIMITS = [{"attribute": "heat", "max": 50}, {"attribute": "damp", "max": 50, "risk": "medium"}]


class Site(GatewayThread):
    """With its console. `heat` above 50 is a high-risk incident, and `damp` above 50 a medium one."""

    def __init__(self, broker, data_dir, **settings):
        super().__init__(broker.url, data_dir, **{"listen": "127.0.0.1:0", "hard_limits": LIMITS} | settings)

    def learn(self, messages):
        """Before the start."""
        with closing(Engine(self.settings)) as engine:
            for _ in replay.replay(engine, messages):
                pass
        return self

    def __enter__(self):
        super().__enter__()
        self._stack = ExitStack()
        self.url = self._stack.enter_context(serving(self.assembly))
        self.api = self._stack.enter_context(api_client(self))
        return self

    def __exit__(self, *_):
        with self._stack:
            super().__exit__()

    def get(self, path, **query):
        return self.api.get(path, params=query).raise_for_status().json()

    def post(self, path, **body):
        return self.api.post(path, json=body).raise_for_status().json()

    def hear(self, topic, payload):
        """Committed when this returns."""
        self.send(message(time.time(), topic, payload))

    def incident(self, device, attribute="heat"):
        self.hear(device, {attribute: 99})
        return self.get("/incidents", device=device, status="firing")[0]

    def resolve_all(self):
        self.send(EndReplay(time.time(), "gateway"))

    def metric(self, name, **labels):
        return self.assembly.metrics.registry.get_sample_value(f"quadwatch_{name}", labels)

    def run(self, *arguments, expect=0):
        return run(*arguments, "--data-dir", self.data_dir, expect=expect)


def run(*arguments, expect=0, env=None):
    result = CliRunner().invoke(main, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result


@contextmanager
def repeating(action, every):
    """Calls `action` from a thread, at a steady pace."""
    stop = threading.Event()

    def repeat():
        due = time.monotonic()
        while not stop.wait((due := due + every) - time.monotonic()):
            action()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        running.result()


class Hook:
    """Answers with `code`, and keeps the bodies that it accepted. While `answers` is clear, it hangs."""

    def __init__(self, code=200):
        self.code, self.bodies, self.headers, self.attempts, self.answers = code, [], [], 0, threading.Event()
        self.answers.set()
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, code = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), hook.code
                hook.attempts += 1
                hook.answers.wait(120)
                if code == 200:
                    hook.headers.append(self.headers)
                    hook.bodies.append(body)
                self.send_response(code)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def wait(self, count):
        wait_for(lambda: len(self.bodies) >= count, what=f"{count} posts")
        return list(self.bodies)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answers.set()
        self._server.shutdown()
        self._server.server_close()
