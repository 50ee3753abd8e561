#!/usr/bin/env python3
"""Has a released version make a folder and a backup with open incidents and every command that it knows.

    make_upgrade_fixture.py /path/to/released/bin/quadwatch tests/store/upgrades/1

The traffic is simulated. What is expected of the folder is what that version said of it.
"""

import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_LZMA, ZipFile

import click

sys.path.insert(0, str(Path(__file__).parents[1]))  # for the brokers and clients of the tests

from quadwatch.domain.times import DAY
from support.api import http_client
from support.processes import GatewayProcess, Mosquitto, Peer, wait_for
from support.traffic import climate, merged, message, write_recording

ROOMS = [f"campus/{building}/{room}/climate" for building in ("alder", "birch") for room in (1, 2)]
METER, FREEZER, DAYS, EVERY = "campus/alder/0/meter", "campus/cedar/1/freezer", 5, 900
SETTINGS = '[[hard_limits]]\nattribute = "f"\nmax = -15\n'


def past(now: float) -> list:
    start = now - DAYS * DAY
    meter = [message(start + EVERY * n, METER, {"energy": 2 * n + n % 3 / 4}) for n in range(int(DAYS * DAY / EVERY))]
    return merged(meter, *(climate(room, DAYS, EVERY, start) for room in ROOMS))


def operate(api, peer) -> None:
    def post(path, **body):
        return api.post(path, json=body).raise_for_status().json()

    def firing():
        return api.get("/incidents", params={"status": "firing"}).json()

    peer.publish("campus/alder/1/phone/feedback", {"principal": "simulated", "activity": "lecture"})
    peer.publish(FREEZER, {"f": 5})
    for room in ROOMS[::2] * 3:
        peer.publish(room, {"temperature": 20.5, "co2": 9000})
    for name in ("old", "moved"):
        peer.publish(f"campus/alder/1/{name}", {"x": 1})
    wait_for(lambda: len(firing()) == 3)
    first, second = [one["id"] for one in firing() if one["kind"] != "limit"]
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

        settings.write_text(SETTINGS)
        run("replay", write_recording(Path(name, "past.jsonl"), past(time.time())), "--timezone", "UTC")
        token = re.findall(r"qw_\S+", run("token", "simulated"))[0]
        gateway = GatewayProcess(broker.url, folder, "--config", settings)
        gateway.command = [released, *gateway.command[gateway.command.index("run") :]]
        with Peer(broker.port) as peer, gateway:
            api = http_client(f"{gateway.url}/api/v1", headers={"Authorization": f"Bearer {token}"})
            operate(api, peer)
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
        with ZipFile(target / "data.zip", "w", ZIP_LZMA) as archive:
            for path in [folder / "quadwatch.db", *folder.glob("state-*"), backup]:
                archive.write(path, path.relative_to(name))
    (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
