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
from support.console import repeating
from support.processes import GatewayProcess, Mosquitto, Peer

LIMITS = [{"attribute": "co2", "max": 5000}]
PAST, EVERY = DAY, HOUR / 2
# From a change of address to the frame that shows the page and, where it has charts, to the last of them.
OPEN = """async (hash) => {
  const frame = () => new Promise(requestAnimationFrame);
  const main = document.querySelector("main"), old = main.firstChild, start = performance.now();
  location.hash = hash;
  while (main.firstChild === old) await frame();
  const shown = performance.now() - start;
  while (main.querySelector(".plot:not(:has(.scatterlayer .trace))")) await frame();
  const calls = performance.getEntriesByType("resource").filter((call) => call.startTime >= start);
  performance.clearResourceTimings();
  if (calls.some((call) => call.responseStatus >= 400)) throw new Error(`${hash} failed`);
  const drawn = main.querySelector(".plot") && performance.now() - start;
  return [Math.max(...calls.map((call) => call.duration)), shown, drawn];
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
    click.echo("| Page | Slowest API call, ms | Page shown, ms | Charts drawn, ms |\n|---|---|---|---|")
    with chromium() as browser:
        page = browser.new_page(viewport=DESKTOP)
        page.goto(link)
        page.wait_for_selector(".headline")
        page.evaluate(OPEN, pages["Incident"])  # the chart library loads once
        for title, address in pages.items():
            runs = []
            for _ in range(rounds):
                page.evaluate(OPEN, "#/elsewhere")
                time.sleep(FRESH_FOR)  # so that the last round's census is not reused
                runs.append(page.evaluate(OPEN, address))
            cells = [f"{median(ms):.0f} ({max(ms):.0f})" if ms[0] else "" for ms in zip(*runs, strict=True)]
            click.echo(f"| {title} | {' | '.join(cells)} |")


@click.command(help=f"{__doc__} Each cell is the median, and the worst in brackets.")
@click.option("--devices", default=5_000, show_default=True, type=click.IntRange(5_000), help="With 3 series each.")
@click.option("--rate", default=200, show_default=True, help="Live messages a second.")
@click.option("--rounds", default=5, show_default=True)
def main(devices: int, rate: int, rounds: int) -> None:
    names = [f"campus/house{n // 250}/{100 + n // 5 % 50}/sensor{n % 5}" for n in range(devices)]
    faulty, env = names[::25][:200], {"QUADWATCH_HARD_LIMITS": json.dumps(LIMITS)}
    with TemporaryDirectory(prefix="quadwatch-console-") as temporary:
        folder = Path(temporary)
        learn(folder / "data", names)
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
            alone, beside = delays_beside(peer, faulty[:100], api, []), delays_beside(peer, faulty[100:], api, paths)
            incident = api.get("/incidents", params={"device": faulty[0]}).json()[0]
            pages = {
                "Overview": "#/",
                "Incidents": "#/incidents",
                "Incident": f"#/incidents/{incident['id']}",
                "Devices": "#/devices",
                "Device search": "#/devices?search=house1+sensor3",
                "Device": f"#/devices?name={names[1]}",
                **{name.title(): f"#/{name}" for name in ("review", "labels", "silences", "models", "rejected")},
            }
            time_pages(api.post("/login-links").json()["url"], pages, rounds)
            status = api.get("/status").json()
    click.echo(f"\n{status['devices']} devices, {status['open_high'] + status['open_medium']} open incidents.")
    for title, delays in (("with no query", alone), ("beside queries without a pause", beside)):
        click.echo(f"From reading to alert, {title}: {median(delays):.0f} ({max(delays):.0f}) ms.")


if __name__ == "__main__":
    main()
