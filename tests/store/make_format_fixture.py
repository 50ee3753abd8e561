#!/usr/bin/env python3
"""Makes a small data folder of simulated traffic, which the tests open with every later version.

Run it once for each released format: make_format_fixture.py tests/store/formats/1
"""

import json
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import click

sys.path.insert(0, str(Path(__file__).parents[1]))  # for the brokers and clients of the tests

from quadwatch.domain.times import DAY
from quadwatch.store.database import FILE_NAME
from support.api import api_client
from support.contents import contents
from support.engines import learn, opened_engine
from support.processes import GatewayProcess, Mosquitto, Peer, free_port, wait_for
from support.traffic import climate, merged

ROOMS = ("campus/alder/101/climate", "campus/birch/201/climate")
DAYS = 5


def fill(folder: Path) -> None:
    """A replayed past, then live incidents and an operator's work, and a kill, so that some log is not checkpointed."""
    learn(folder, merged(*(climate(room, DAYS, 900, time.time() - DAYS * DAY) for room in ROOMS)))
    away = {"QUADWATCH_WEBHOOK": f"http://127.0.0.1:{free_port()}/"}  # so that the outbox keeps letters
    with (
        Mosquitto(folder.with_name("broker")) as broker,
        Peer(broker.port) as peer,
        GatewayProcess(broker.url, folder, env=away) as gateway,
    ):
        api = api_client(gateway, "simulated")
        peer.publish(ROOMS[0], '{"broken')
        peer.publish("campus/alder/101/lamp/set", {"on": True, "scene": "föreläsning"})
        for room in ROOMS * 3:
            peer.publish(room, {"temperature": 20.5, "co2": 9000})
        wait_for(lambda: gateway.metric("messages_received_total") == 8)
        incident = wait_for(peer.alerts)[0]["id"]
        api.post(f"/incidents/{incident}/acknowledge").raise_for_status()
        api.post(f"/incidents/{incident}/verdict", json={"verdict": True, "note": "simulated"}).raise_for_status()
        api.post("/silences", json={"zone": "campus/cedar", "seconds": 3600, "reason": "simulated"}).raise_for_status()
        gateway.kill()
    with closing(sqlite3.connect(folder / FILE_NAME)) as db:
        db.execute("VACUUM")


@click.command(help=__doc__)
@click.argument("target", type=click.Path(file_okay=False, path_type=Path))
def main(target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="quadwatch-format-") as name:
        folder = Path(name, "data")
        fill(folder)
        with opened_engine(shutil.copytree(folder, Path(name, "copy"))) as engine:
            expected = contents(engine)
        if empty := [what for what, found in expected.items() if not found]:
            raise click.ClickException(f"the folder has no {', '.join(empty)}")
        with ZipFile(target / "data.zip", "w", ZIP_DEFLATED) as archive:
            for path in [folder / FILE_NAME, *folder.glob("state-*")]:
                archive.write(path, path.name)
    (target / "contents.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
