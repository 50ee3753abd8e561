"""Mosquitto with the files in mosquitto/, changed only in their paths and ports."""

import getpass
import os
import shutil
import subprocess
from pathlib import Path

from support.processes import Mosquitto, Peer, free_port, mosquitto_program, wait_for

ROOT = Path(__file__).parents[2]


def dynamic_security_plugin():
    places = ("/usr/lib", "/usr/lib64", "/usr/local/lib", "/opt/homebrew/lib")
    beside = Path(mosquitto_program()).resolve().parents[1] / "lib"
    patterns = ("mosquitto_dynamic_security.so", "*/mosquitto_dynamic_security.so")
    return next(path for place in (beside, *places) for pattern in patterns for path in Path(place).glob(pattern))


class ShippedMosquitto(Mosquitto):
    def __init__(self, folder, tls=False):
        super().__init__(folder)
        self.folder, self.secrets, self.tls_port = folder, folder / "secrets", free_port()
        self.config = folder / "config/mosquitto.conf"
        shutil.copytree(ROOT / "mosquitto", folder / "config", ignore=shutil.ignore_patterns("certs", "*.conf"))
        for made in ("data", "secrets", "config/certs"):
            (folder / made).mkdir()
        self.config.write_text(f"user {getpass.getuser()}\n{self._moved('mosquitto.conf')}")
        if tls:
            (folder / "config/conf.d/tls.conf").write_text(self._moved("conf.d/tls.conf.example"))
        self.logins("init")

    def logins(self, *arguments, expect=0):
        places = {"MOSQUITTO_DATA": str(self.folder / "data"), "SECRETS": str(self.secrets)}
        done = subprocess.run(
            ["sh", ROOT / "mosquitto/logins", *arguments], env=os.environ | places, capture_output=True, text=True
        )
        assert done.returncode == expect, done.stderr
        return done

    def add(self, name):
        """Gives the new login, once a running broker has read it."""
        reloads = self.log().count("Reloading config") if self.process else None
        password = self.logins("add", name).stdout.strip()
        if reloads is not None:
            wait_for(lambda: self.log().count("Reloading config") > reloads, what="the broker to reload")
        return name, password

    def login(self, name):
        return (name, (self.secrets / name).read_text()) if (self.secrets / name).exists() else self.add(name)

    def peer(self, name, subscribe="#"):
        return Peer(self.port, subscribe, self.login(name))

    def variables(self, name):
        return {"QUADWATCH_USERNAME": name, "QUADWATCH_PASSWORD_FILE": str(self.secrets / name)}

    def settings(self):
        """The gateway's logins, as docker-compose.yml gives them."""
        return {
            "username": "gateway",
            "password_file": self.secrets / "gateway",
            "block_username": "gateway-admin",
            "block_password_file": self.secrets / "gateway-admin",
        }

    def _moved(self, name):
        text = (ROOT / "mosquitto" / name).read_text().replace(" /mosquitto/", f" {self.folder}/")
        text = text.replace("/usr/lib/mosquitto_dynamic_security.so", str(dynamic_security_plugin()))
        text = text.replace("listener 1883", f"listener {self.port} 127.0.0.1")
        return text.replace("listener 8883", f"listener {self.tls_port} 127.0.0.1")
