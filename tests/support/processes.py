"""Real processes on loopback: Mosquitto, the gateway, and a client."""

import getpass
import json
import os
import queue
import shutil
import socket
import subprocess
import sys
import time

import httpx
from paho.mqtt.client import CallbackAPIVersion, Client
from prometheus_client.parser import text_string_to_metric_families

QUADWATCH = [sys.executable, "-m", "quadwatch"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=120, what=""):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def installed(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin:/opt/homebrew/sbin")


def mosquitto_program():
    program = installed("mosquitto")
    assert program, "Mosquitto is not installed; scripts/test installs it"
    return program


def quadwatch(*arguments, env=None, expect=0):
    done = subprocess.run(
        [*QUADWATCH, *map(str, arguments)], capture_output=True, text=True, env=os.environ | (env or {})
    )
    assert done.returncode == expect, done.stderr
    return done


class Process:
    process = None

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
        return self.process and self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return self.log_path.read_text()

    def _spawn(self, command, env=None):
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | (env or {}))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Mosquitto(Process):
    def __init__(self, folder, config="allow_anonymous true\nmax_queued_messages 100000"):
        folder.mkdir(exist_ok=True)
        self.port, self.log_path, self.config = free_port(), folder / "mosquitto.log", folder / "mosquitto.conf"
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config.write_text(f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{config}\n")

    def start(self):
        self._spawn([mosquitto_program(), "-c", self.config])
        wait_for(lambda: is_listening(self.port) or self.process.poll() is not None, what="Mosquitto")
        assert self.process.poll() is None, self.log()
        return self


class GatewayProcess(Process):
    def __init__(self, broker_url, data_dir, *arguments, env=None):
        self.data_dir, self.env, self.listen = data_dir, env, f"127.0.0.1:{free_port()}"
        self.url, self.log_path = f"http://{self.listen}", data_dir.with_suffix(".log")
        flags = ["--broker", broker_url, "--data-dir", data_dir, "--listen", self.listen, "--timezone", "UTC"]
        self.command = [*QUADWATCH, "run", *map(str, [*flags, *arguments])]

    def start(self, until="/readyz"):
        self._spawn(self.command, self.env)
        wait_for(lambda: self.status(until) == 200 or self.process.poll() is not None, what="the gateway")
        assert self.process.poll() is None, self.log()
        return self

    def status(self, path):
        try:
            return httpx.get(self.url + path, timeout=30, trust_env=False, verify=False).status_code
        except httpx.TransportError:
            return None

    def metric(self, name, **labels):
        text = httpx.get(f"{self.url}/metrics", timeout=30, trust_env=False, verify=False).text
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        return sum(s.value for s in samples if s.name == f"quadwatch_{name}" and labels.items() <= s.labels.items())


class Peer:
    """A client that publishes, and collects what comes on its subscription."""

    def __init__(self, port, subscribe="quadwatch/#", login=None):
        self.received, subscribed = [], queue.Queue()
        self.client = Client(CallbackAPIVersion.VERSION2)
        if login:
            self.client.username_pw_set(*login)
        self.client.on_connect = lambda client, *_: client.subscribe(subscribe, 1)
        self.client.on_subscribe = lambda *_: subscribed.put(True)
        self.client.on_message = lambda _, __, message: self.received.append((message.topic, message.payload))
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        subscribed.get(timeout=30)

    def publish(self, topic, payload, retain=False, wait=True):
        sent = self.client.publish(topic, json.dumps(payload) if isinstance(payload, dict) else payload, 1, retain)
        if wait:
            sent.wait_for_publish(30)

    def alerts(self):
        return [json.loads(payload) for topic, payload in list(self.received) if "/alerts/" in topic]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()
