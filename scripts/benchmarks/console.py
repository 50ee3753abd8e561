"""Times each page of the console in Chromium, on a large site with live traffic, and prints a Markdown table."""

import json
import math
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import httpx

from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR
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
PLAIN_PAGES = ("report", "review", "labels", "silences", "models", "rejected")
STORM = 500  # conditions of the largest incident
PAST, EVERY = DAY, HOUR / 2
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


def reading(at: float, rng: random.Random) -> str:
    day = math.sin(at / DAY * math.tau)
    values = {"temperature": 21 + day, "humidity": 40 - 3 * day, "co2": 600 + 100 * day}
    return json.dumps({name: round(value * rng.gauss(1, 0.005), 2) for name, value in values.items()})


def learn(folder: Path, names: list[str]) -> None:
    start, rng = time.time() - PAST, random.Random(0)
    times = (start + EVERY * step / len(names) for step in range(int(PAST / EVERY) * len(names)))
    past = (Message(at, names[step % len(names)], reading(at, rng).encode()) for step, at in enumerate(times))
    with closing(Engine(Settings(data_dir=folder, timezone="UTC"))) as engine:
        for _ in replay.replay(engine, past):
            pass


def open_incidents(broker: Mosquitto, folder: Path, names: list[str], count: int) -> tuple[str, str]:
    """A tenth are pages, and half are standing. Gives the ids of a small one and of a storm."""
    now = time.time()
    troubles = [
        trouble(name, "offset", "medium" if n % 10 else "high", 30, "temperature", standing=n % 2 == 1, since=now - n)
        for n, name in enumerate(names[::2][: count - 1])
    ]
    storm = [trouble(name, "drift", attribute="humidity", groups=("storm",)) for name in names[:STORM]]
    with Site(broker, folder, hard_limits=LIMITS) as site:
        ids = raise_all(site, *troubles, *storm)
    return ids[0], ids[-1]


@contextmanager
def traffic(broker: Mosquitto, names: list[str], rate: int) -> Iterator[None]:
    rng = random.Random(1)

    def publish() -> None:
        blaster.send([(name, reading(time.time(), rng)) for name in rng.sample(names, rate // 10)])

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
@click.option("--devices", default=5_000, show_default=True, type=click.IntRange(5_000), help="With 3 series each.")
@click.option("--incidents", default=2_000, show_default=True, type=click.IntRange(2, 2_500), help="That are open.")
@click.option("--rate", default=200, show_default=True, help="Live messages a second.")
@click.option("--rounds", default=5, show_default=True)
def main(devices: int, incidents: int, rate: int, rounds: int) -> None:
    names = [f"campus/house{n // 250}/{100 + n // 5 % 50}/sensor{n % 5}" for n in range(devices)]
    # One in each building: more would be a storm, whose news goes out once a minute.
    faulty, env = names[1::250][:20], {"QUADWATCH_HARD_LIMITS": json.dumps(LIMITS)}
    with TemporaryDirectory(prefix="quadwatch-console-") as temporary:
        folder = Path(temporary)
        learn(folder / "data", names)
        with Mosquitto(folder / "first broker") as broker:
            small, storm = open_incidents(broker, folder / "data", names, incidents)
        with (
            Mosquitto(folder / "broker") as broker,
            GatewayProcess(broker.url, folder / "data", env=env) as gateway,
            Peer(broker.port, "quadwatch/alerts/#") as peer,
            api_client(gateway) as api,
            traffic(broker, [name for name in names if name not in faulty], rate),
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
                "Work list": "#/work",
                "Room": "#/room?zone=campus/house3/110",
                "Devices": "#/devices",
                "Device search": "#/devices?search=house1+sensor3",
                "Device": f"#/devices?name={names[3]}",
                **{name.title(): f"#/{name}" for name in PLAIN_PAGES},
            }
            time_pages(api.post("/login-links").json()["url"], pages, rounds)
            status = api.get("/status").json()
    click.echo(f"\n{status['devices']} devices, {status['open_high'] + status['open_medium']} open incidents.")
    for title, delays in (("with no query", alone), ("beside queries without a pause", beside)):
        click.echo(f"From reading to alert, {title}: {median(delays):.0f} ({max(delays):.0f}) ms.")


if __name__ == "__main__":
    main()
