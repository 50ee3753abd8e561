"""RabbitMQ's MQTT plugin and NATS's MQTT listener, as conda-forge and Debian package them, on loopback only."""

import json
import os
import secrets
import sys
from pathlib import Path

from support.processes import Process, free_port, installed, is_listening, wait_for

PASSWORD = "pw"
WRITER, READER = "writer", "reader"  # the second login may not publish; a client with no login is the first
RABBITMQ = Path(os.environ.get("RABBITMQ_PREFIX") or Path(sys.prefix, "rabbitmq"))  # a conda environment
RABBITMQ_SERVER = RABBITMQ / "lib/rabbitmq/sbin/rabbitmq-server"


class _Broker(Process):
    def __init__(self, folder):
        self.folder, self.log_path = folder, folder / "broker.log"
        self.port, self.websocket_port = free_port(), free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"

    def _wait_until_it_says(self, words, times):
        wait_for(lambda: self.log().count(words) > times or self.process.poll() is not None, 400, "the broker")
        assert self.process.poll() is None, self.log()
        return self

    def _start(self, command, ready, env=None):
        self.log_path.touch()
        before = self.log().count(ready)
        self._spawn(command, env)
        return self._wait_until_it_says(ready, before)


class Nats(_Broker):
    websocket_path, redelivers_after = "/mqtt", 2  # seconds, whether or not the client has connected again

    def start(self):
        program, config = installed("nats-server"), self.folder / "nats.conf"
        assert program, "nats-server is not installed; .ci/run installs it"
        users = [
            {"user": WRITER, "password": PASSWORD},
            {"user": READER, "password": PASSWORD, "permissions": {"publish": {"deny": ["quadwatch.>"]}}},
        ]
        settings = {
            "server_name": "test",
            "listen": "127.0.0.1:-1",
            "jetstream": {"store_dir": str(self.folder)},
            "authorization": {"users": users},
            "no_auth_user": WRITER,
            "mqtt": {"listen": f"127.0.0.1:{self.port}", "ack_wait": f"{self.redelivers_after}s"},
            "websocket": {"listen": f"127.0.0.1:{self.websocket_port}", "no_tls": True},
        }
        config.write_text(json.dumps(settings, indent=1))
        return self._start([program, "-c", config], "Server is ready")


class _PortMapper(Process):
    """Erlang's epmd. Left to itself, RabbitMQ would start one that outlives it."""

    def __init__(self, folder):
        self.port, self.log_path = free_port(), folder / "epmd.log"

    def start(self):
        self._spawn([RABBITMQ / "bin/epmd", "-address", "127.0.0.1", "-port", str(self.port)])
        wait_for(lambda: is_listening(self.port), what="epmd")
        return self


class RabbitMq(_Broker):
    websocket_path, redelivers_after = "/ws", 0

    def start(self):
        assert RABBITMQ_SERVER.exists(), "rabbitmq-server is not installed; .ci/run installs it"
        folder, self._mapper = self.folder, _PortMapper(self.folder).start()
        self._write_settings()
        port = free_port()
        loopback = f"inet_dist_use_interface {{127,0,0,1}} inet_dist_listen_min {port} inet_dist_listen_max {port}"
        env = {
            "HOME": str(folder),
            "PATH": f"{RABBITMQ}/bin:{os.environ['PATH']}",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(self._mapper.port),
            "ERL_CRASH_DUMP_SECONDS": "0",
            "ERL_FLAGS": "-kernel inet_dist_use_interface {127,0,0,1}",  # for the helper nodes that it starts
            "RABBITMQ_NODENAME": "rabbit@localhost",
            # Named from the start, it does not try its port on every interface first.
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"-sname rabbit@localhost -start_epmd false -kernel {loopback} "
            f"-setcookie {secrets.token_hex(16)} +S 2 +sbwt none +sbwtdcpu none +sbwtdio none",
            "RABBITMQ_CONF_ENV_FILE": str(folder / "none"),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder),
            "RABBITMQ_LOGS": "-",
        }
        try:
            return self._start([RABBITMQ_SERVER], "Server startup complete", env)
        except BaseException:
            self.stop()
            raise

    def stop(self):
        try:
            return super().stop()
        finally:
            self._mapper.stop()

    def _write_settings(self):
        rights = {"vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}
        definitions = {
            "vhosts": [{"name": "/"}],
            "users": [{"name": name, "password": PASSWORD, "tags": ""} for name in (WRITER, READER)],
            "permissions": [rights | {"user": WRITER}, rights | {"user": READER, "write": "^mqtt-subscription-"}],
        }
        (self.folder / "definitions.json").write_text(json.dumps(definitions))
        (self.folder / "plugins").write_text("[rabbitmq_mqtt, rabbitmq_web_mqtt].")
        settings = {
            "listeners.tcp": "none",
            "mqtt.listeners.tcp.1": f"127.0.0.1:{self.port}",
            "anonymous_login_user": WRITER,
            "anonymous_login_pass": PASSWORD,
            "mqtt.prefetch": 200,
            "web_mqtt.tcp.ip": "127.0.0.1",
            "web_mqtt.tcp.port": self.websocket_port,
            "load_definitions": self.folder / "definitions.json",
        }
        (self.folder / "rabbitmq.conf").write_text("".join(f"{name} = {value}\n" for name, value in settings.items()))
