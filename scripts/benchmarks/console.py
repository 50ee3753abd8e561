"""Times each page of the console in Chromium, on a large site with live traffic, and prints a Markdown table."""

import json
import math
import os
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import httpx

from quadwatch.domain.events import Tick
from quadwatch.domain.findings import Evidence, Finding, Suspect, Waste
from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.runtime import replay
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.queries import FRESH_FOR
from quadwatch.settings import Settings
from support.api import api_client
from support.blaster import Blaster
from support.browser import DESKTOP, chromium
from support.console import Site, repeating
from support.processes import GatewayProcess, Mosquitto, Peer
from support.troubles import raise_all, trouble

LIMITS = [{"attribute": "co2", "max": 5000}]
PLAIN_PAGES = ("equipment", "setup", "report", "review", "labels", "silences", "models", "rejected")
STORM = 500  # conditions of the largest incident
PAST, EVERY = DAY, HOUR / 2
# By kind: the usual values of what it measures, and those that stay as they are. No one knows what AI_n is.
POINTS: dict[str, tuple[dict[str, float], dict[str, float]]] = {
    "sensor": ({"temperature": 21, "humidity": 40, "co2": 600}, {}),
    "CH": ({"CHWS-T_c": 6, "CHWR-T_c": 12}, {"CHWS-SP_c": 6, "CH-C": 1, "CH-S": True}),
    "AHU": (
        {"DA-T_c": 14, "MA-T_c": 22, "RA-T_c": 23, "OA-T_c": 19, "DA-P": 250, "CLG-O": 50, "OAD-O": 30, "AI_7": 3},
        {"DAT-SP_c": 14, "HTG-O": 0, "SF-C": 1, "SF-S": True},
    ),
    "VAV": ({"ZN-T_c": 22, "SA-F": 400, "DMPR-O": 45, "AI_1": 15, "AI_2": 7}, {"ZN-SP_c": 22, "SAFLOW-SP": 400}),
}
# From a change of address to the frame that shows the page and, where it has charts or a report, to those.
OPEN = """async (hash) => {
  const frame = () => new Promise(requestAnimationFrame);
  const main = document.querySelector("main"), old = main.firstChild, start = performance.now();
  location.hash = hash;
  while (main.firstChild === old) await frame();
  const shown = performance.now() - start;
  while (main.querySelector(".plot:not(:has(svg)), iframe[aria-busy=true]")) await frame();
  const calls = performance.getEntriesByType("resource").filter((call) => call.startTime >= start);
  performance.clearResourceTimings();
  if (calls.some((call) => call.responseStatus >= 400)) throw new Error(`${hash} failed`);
  const drawn = main.querySelector(".plot, iframe") && performance.now() - start;
  return [Math.max(0, ...calls.map((call) => call.duration)), shown, drawn];
}"""


def site_of(devices: int, pieces: int) -> tuple[list[str], list[str]]:
    """The sensors and the equipment. Each building's chiller serves its air handler, and that its boxes."""
    sensors = [f"campus/house{n // 200}/{100 + n // 4 % 50}/sensor{n % 4}" for n in range(devices - pieces)]
    tags = ["plant/CH-1", "plant/AHU-1", *(f"{100 + n}/VAV-{n}" for n in range(48))]
    return sensors, [f"campus/house{n // len(tags)}/{tags[n % len(tags)]}" for n in range(pieces)]


def reading(name: str, at: float, rng: random.Random) -> str:
    day, kind = math.sin(at / DAY * math.tau), name.rpartition("/")[2].partition("-")[0]
    measured, held = POINTS.get(kind, POINTS["sensor"])
    noisy = {key: round(usual * (1 + day / 25) * rng.gauss(1, 0.005), 2) for key, usual in measured.items()}
    return json.dumps(noisy | held)


def learn(folder: Path, names: list[str]) -> None:
    start, rng = time.time() - PAST, random.Random(0)
    times = (start + EVERY * step / len(names) for step in range(int(PAST / EVERY) * len(names)))
    past = (Message(at, name, reading(name, at, rng).encode()) for name, at in zip(cycle(names), times))
    with closing(Engine(Settings(data_dir=folder, timezone="UTC"))) as engine:
        for _ in replay.replay(engine, past):
            pass


def open_incidents(broker: Mosquitto, folder: Path, names: list[str], pieces: list[str], count: int) -> list[str]:
    """Gives the ids of a small one, of an air handler's and of a storm. A third of the boxes have one."""
    now, handlers = time.time(), [name for name in pieces if "AHU" in name]
    faults = [fault(name, "ZN-T_c", "SA-F", "DMPR-O") for name in pieces[::3] if "VAV" in name]
    faults += [fault(name, "DA-T_c", "MA-T_c", "CLG-O", "HTG-O", "DA-P") for name in handlers]
    troubles = [
        trouble(name, "offset", "medium" if n % 10 else "high", 30, "temperature", standing=n % 2 == 1, since=now - n)
        for n, name in enumerate(names[::2][: count - len(faults) - 1])
    ]
    storm = [trouble(name, "drift", attribute="humidity", groups=("storm",)) for name in names[:STORM]]
    with Site(broker, folder, hard_limits=LIMITS) as site:
        ids = raise_all(site, *troubles, *faults, *storm)
        site.send(Tick(time.time() + MINUTE))  # a large incident is stored once a minute
    return [ids[0], ids[-1 - STORM], ids[-1]]


def fault(name: str, *points: str) -> Finding:
    evidence = tuple(Evidence("benchmark", name, point, 20.0, unit=point[-2:]) for point in points)
    about = {"evidence": evidence, "suspects": (Suspect(name, "cooling_valve"),), "waste": Waste(90, "kWh")}
    return trouble(name, "fault", attribute=points[0], standing=True, **about)


@contextmanager
def traffic(broker: Mosquitto, names: list[str], rate: int) -> Iterator[None]:
    rng = random.Random(1)

    def publish() -> None:
        blaster.send([(name, reading(name, time.time(), rng)) for name in rng.sample(names, rate // 10)])

    with Blaster(broker.port) as blaster, repeating(publish, 0.1):
        yield


def alert_delay(peer: Peer, name: str) -> float:
    """Milliseconds from a reading past its limit to the alert, both through the broker."""
    seen, start = len(peer.received), time.monotonic()
    peer.publish(name, {"co2": 9000}, wait=False)
    while not any(name.encode() in payload for _, payload in peer.received[seen:]):
        assert time.monotonic() - start < 60, "no alert came"
        time.sleep(0.001)
    return 1000 * (time.monotonic() - start)


def delays_beside(peer: Peer, names: list[str], api: httpx.Client, paths: list[str]) -> list[float]:
    """Alert delays while one client asks for the paths without a pause."""
    with ThreadPoolExecutor(1) as pool:
        delays = pool.submit(lambda: [time.sleep(0.037) or alert_delay(peer, name) for name in names])
        while paths and not delays.done():
            for path in paths:
                api.get(path).raise_for_status()
        return delays.result()


def time_pages(link: str, pages: dict[str, str], rounds: int) -> None:
    click.echo("| Page | Slowest API call, ms | Page shown, ms | Charts or report drawn, ms |\n|---|---|---|---|")
    with chromium() as browser:
        page = browser.new_page(viewport=DESKTOP)
        page.goto(link)
        page.wait_for_selector(".headline")
        for title, address in pages.items():
            runs = []
            for _ in range(rounds):
                page.evaluate(OPEN, "#/elsewhere")
                time.sleep(FRESH_FOR)  # so that the last round's copy of the open incidents is not reused
                runs.append(page.evaluate(OPEN, address))
            cells = [f"{median(ms):.0f} ({max(ms):.0f})" if ms[0] else "" for ms in zip(*runs, strict=True)]
            click.echo(f"| {title} | {' | '.join(cells)} |")


@click.command(help=f"{__doc__} Each cell is the median, and the worst in brackets.")
@click.option("--devices", default=5_000, show_default=True, type=click.IntRange(5_000))
@click.option("--equipment", default=1_000, show_default=True, type=click.IntRange(50, 1_000), help="Among them.")
@click.option("--incidents", default=2_000, show_default=True, type=click.IntRange(500, 2_000), help="That are open.")
@click.option("--rate", default=200, show_default=True, help="Live messages a second.")
@click.option("--rounds", default=5, show_default=True)
def main(devices: int, equipment: int, incidents: int, rate: int, rounds: int) -> None:
    names, pieces = site_of(devices, equipment)
    # One in each building: more would be a storm, whose news goes out once a minute.
    faulty, env = names[1::200][:20], {"QUADWATCH_HARD_LIMITS": json.dumps(LIMITS)}
    with TemporaryDirectory(prefix="quadwatch-console-") as temporary:
        folder = Path(temporary)
        learn(folder / "data", names + pieces)
        with Mosquitto(folder / "first broker") as broker:
            small, of_equipment, storm = open_incidents(broker, folder / "data", names, pieces, incidents)
        with (
            Mosquitto(folder / "broker") as broker,
            GatewayProcess(broker.url, folder / "data", env=env) as gateway,
            Peer(broker.port, "quadwatch/alerts/#") as peer,
            api_client(gateway) as api,
            traffic(broker, [name for name in names + pieces if name not in faulty], rate),
        ):
            for name in names[:50]:
                peer.publish(name, '{"broken')
            paths = ["/status", "/rooms", "/incidents", "/devices?search=house1", f"/devices/rows?name={names[1]}"]
            alone, beside = delays_beside(peer, faulty[:10], api, []), delays_beside(peer, faulty[10:], api, paths)
            pages = {
                "Overview": "#/",
                "Incidents": "#/incidents",
                "Incident search": "#/incidents?place=house7&search=sensor2&category=sensor&when=1",
                "Incident": f"#/incidents/{small}",
                f"Incident of {STORM} conditions": f"#/incidents/{storm}",
                "Equipment incident": f"#/incidents/{of_equipment}",
                "Air handler": f"#/equipment?id={pieces[1]}",
                "Box": f"#/equipment?id={pieces[3]}",
                "Series": f"#/devices?name={pieces[1]}&attribute=DA-T_c",
                "Work list": "#/work",
                "Room": "#/room?zone=campus/house3/110",
                "Devices": "#/devices",
                "Device search": "#/devices?search=house1+sensor3",
                "Device": f"#/devices?name={names[3]}",
                **{name.title(): f"#/{name}" for name in PLAIN_PAGES},
            }
            time_pages(api.post("/login-links").json()["url"], pages, rounds)
            largest = api.get(f"/incidents/{storm}/conditions").json()["total"]
            status, known = api.get("/status").json(), api.get("/inventory/questions").json()
    click.echo(f"\n{status['devices']} devices, {known['series']} series, {known['equipment']} pieces of equipment.")
    click.echo(f"{status['open_high'] + status['open_medium']} open incidents, the largest of {largest} conditions.")
    click.echo(f"The load was {os.getloadavg()[0]:.1f} in the last minute, on {os.cpu_count()} cores.")
    for title, delays in (("with no query", alone), ("beside queries without a pause", beside)):
        click.echo(f"From reading to alert, {title}: {median(delays):.0f} ({max(delays):.0f}) ms.")


if __name__ == "__main__":
    main()
