#!/usr/bin/env python3
"""Has a released version make a folder and a backup with open incidents and every command that it knows.

    make_upgrade_fixture.py /path/to/released/bin/quadwatch tests/store/upgrades/2

The traffic is simulated. What is expected of the folder is what that version said of it.
"""

import json
import math
import os
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_LZMA, ZipFile

import click

sys.path.insert(0, str(Path(__file__).parents[1]))  # for the brokers and clients of the tests

from quadwatch.domain.times import DAY
from support.api import http_client
from support.processes import GatewayProcess, Mosquitto, Peer, free_port, wait_for
from support.traffic import climate, merged, message, times, write_recording

ROOMS = [f"campus/{building}/{room}/climate" for building in ("alder", "birch") for room in (1, 2)]
METER, FREEZER, DAYS, EVERY = "campus/alder/0/meter", "campus/cedar/1/freezer", 9, 900
BOILER, FRIDGE, STORE = "campus/dale/0/boiler", "campus/dale/1/fridge", "campus/dale/2/wall"
PUCK, DETECTOR = "campus/fir/1/puck", "campus/fir/1/detector"
SETTINGS = '[[hard_limits]]\nattribute = "f"\nmax = -15\n'
AT_ONCE = 'joint_method = "default"\nharm.room_cold.minutes = 0\nharm.room_unventilated.minutes = 0\n'
ROUTES = '[[routes]]\nto = "default"\nescalate_to = "default"\nescalate_after = "30d"\n'


def past(now: float) -> list:
    start = now - DAYS * DAY
    meter = [message(start + EVERY * n, METER, {"energy": 2 * n + n % 3 / 4}) for n in range(int(DAYS * DAY / EVERY))]
    plant = [
        message(time, device, {attribute: round(level + math.sin(time / 700), 2)})
        for time in times(DAYS, EVERY, start)
        for device, attribute, level in ((BOILER, "hws_temp_c", 70), (FRIDGE, "temp_c", 4), (STORE, "room_temp_c", 20))
    ]
    dead = [message(time, "campus/dale/3/probe", {"temp_c": -127}) for time in times(DAYS, EVERY, start)]
    return merged(meter, plant, dead, *(climate(room, DAYS, EVERY, start) for room in ROOMS))


def operate(api, peer) -> None:
    def post(path, **body):
        return api.post(path, json=body).raise_for_status().json()

    def firing():
        return api.get("/incidents", params={"status": "firing"}).json()

    def open_on(device):
        return next((one["id"] for one in firing() if device in one["devices"]), None)

    peer.publish("campus/alder/1/phone/feedback", {"principal": "simulated", "activity": "lecture"})
    peer.publish(FREEZER, {"f": 5})
    for room in ROOMS[::2] * 3:
        peer.publish(room, {"temperature": 20.5, "co2": 9000})
    for name in ("old", "moved"):
        peer.publish(f"campus/alder/1/{name}", {"x": 1})
    first, second = (wait_for(partial(open_on, room)) for room in ROOMS[::2])
    post(f"/incidents/{first}/acknowledge")
    post(f"/incidents/{first}/verdict", verdict=True, note="simulated")
    post("/verdicts/revoke", author="simulated")
    post(f"/incidents/{second}/verdict", verdict=True, note="föreläsning")
    post("/silences", zone="campus/elm", seconds=3600, reason="simulated")
    api.delete(f"/silences/{post('/silences', device=METER, seconds=60, reason='ended')['id']}").raise_for_status()
    post("/devices/retire", name="campus/alder/1/old")
    post("/devices/relearn", name="campus/alder/1/moved")
    post("/joint/tune", target="campus/alder", interval_minutes=30, reset=True)
    post("/joint/regroup", target=METER, zone="campus/alder/1")
    post("/joint/clear", target="campus/birch")
    post("/labels/revoke", principal="simulated")
    peer.publish(PUCK, {"water_leak": True})
    peer.publish(DETECTOR, {"smoke": True, "tamper": True})
    peer.publish("campus/gum/1/fan", {"fault": True})
    fan = wait_for(partial(open_on, "campus/gum/1/fan"))
    post(f"/incidents/{open_on(PUCK)}/acknowledge")
    post("/silences", incident=fan, seconds=3600, reason="simulated")
    peer.publish(STORE, {"room_temp_c": 5})
    time.sleep(1)
    peer.publish(STORE, {"room_temp_c": 5.1})
    wait_for(lambda: any(one["kind"] == "too_cold" for one in firing()))
    post("/models/retrain", reason="simulated")
    wait_for(lambda: len(api.get("/models").json()) >= 3, seconds=600)
    post("/models/rollback", model="dart-1", reason="simulated")


@click.command(help=__doc__)
@click.argument("released", type=click.Path(exists=True, dir_okay=False))
@click.argument("target", type=click.Path(file_okay=False, path_type=Path))
def main(released: str, target: Path) -> None:
    os.environ.pop("PYTHONPATH", None)
    target.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="quadwatch-format-") as name, Mosquitto(Path(name, "broker")) as broker:
        folder, backup, settings = Path(name, "data"), Path(name, "backup.db"), Path(name, "settings.toml")

        def run(*words):
            return subprocess.check_output([released, *map(str, words), "--data-dir", folder], text=True)

        settings.write_text(f'notify = "json://127.0.0.1:{free_port()}"\n' + AT_ONCE + SETTINGS + ROUTES)
        run("replay", write_recording(Path(name, "past.jsonl"), past(time.time())), "--timezone", "UTC")
        token = re.findall(r"qw_\S+", run("token", "simulated"))[0]
        gateway = GatewayProcess(broker.url, folder, "--config", settings)
        gateway.command = [released, *gateway.command[gateway.command.index("run") :]]
        with Peer(broker.port) as peer, gateway:
            api = http_client(f"{gateway.url}/api/v1", headers={"Authorization": f"Bearer {token}"})
            operate(api, peer)
            peer.publish("campus/holm/1/detector", {"smoke": True})  # after the last checkpoint
            wait_for(lambda: api.get("/incidents", params={"place": "holm"}).json())
            expected = {
                "open": api.get("/incidents", params={"status": "firing"}).json(),
                "ready": gateway.metric("series", state="ready"),
                "models": [each["name"] for each in api.get("/models").json() if each["in_use"]],
                "rows": len(run("export").splitlines()),
            }
            run("backup", backup)
            gateway.kill()
        with closing(sqlite3.connect(folder / "quadwatch.db")) as db:
            db.execute("VACUUM")
            assert db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0)
        with ZipFile(target / "data.zip", "w", ZIP_LZMA) as archive:
            for path in [folder / "quadwatch.db", *folder.glob("state-*"), backup]:
                archive.write(path, path.relative_to(name))
    (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
