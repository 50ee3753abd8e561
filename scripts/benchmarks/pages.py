"""Pages and incidents on real sites, planted harm that pages in time, and what each quieting step holds back."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import click
import numpy as np

from benchmarks.detecting import runs, sites, trend_logs
from benchmarks.detecting.ablation import PARTS, without_each_step
from benchmarks.detecting.harms import COLD_BOILER, COLD_ROOM, HOT_ROOM, STALE_AIR, Exposure, with_harms
from benchmarks.detecting.scoring import ABOUT_SILENCE, Score, namings
from benchmarks.detecting.sites import WARM_UP, Site
from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import Risk
from quadwatch.domain.times import DAY

ROOM = (HOT_ROOM, COLD_ROOM)
BOILER = ("boiler", "America/Chicago", "open-fdd/boiler.csv.gz", "campus/plant/boilers/controller")
TURIN = ("turin", "Europe/Rome", "turin/air-handler.csv.gz", "campus/turin/ahu/controller")
TRENDS: dict[str, tuple[str, Exposure]] = {
    "rooftop-unit": ("America/New_York", {"RTU_11_AVGZN_T(°F)": ROOM}),
    "ahu7": ("America/Chicago", {}),
    "sas-air-handlers": ("America/New_York", {}),
    "district-heating": ("Europe/Belgrade", {}),
    "hot-water-plants": ("America/Los_Angeles", {}),
    "heat-pump": ("Europe/Stockholm", {}),
}
SITES: dict[str, tuple[Callable[[Path], Site], Exposure]] = {
    "windesheim": (sites.windesheim, {"temp_in__degC": ROOM, "co2__ppm": (STALE_AIR,)}),
    "open-smart-home": (sites.open_smart_home, {"Temperature": ROOM}),
    "robod": (trend_logs.robod, {"air_temperature": (HOT_ROOM,), "indoor_co2": (STALE_AIR,)}),
    "air-handler": (trend_logs.air_handler, {"zn_t": ROOM}),
    "boiler": (partial(trend_logs.one_device, *BOILER), {"boiler_syshws_value_f": (COLD_BOILER,)}),
    "turin": (partial(trend_logs.one_device, *TURIN), {}),
    "cambridge": (trend_logs.cambridge, {}),
    **{name: (partial(trend_logs.device_a_file, name, zone), exposure) for name, (zone, exposure) in TRENDS.items()},
}


def anonymous(site: Site) -> tuple[Site, dict[str, str]]:
    """Each word becomes a number, so what shares a place or a name still does. Also the devices' new names."""
    numbers = defaultdict[str, int](count().__next__)
    devices = {device: "/".join(f"n{numbers[level]}" for level in device.split("/")) for device, _ in site.series}
    series = {(devices[device], f"x{numbers[name]}"): points for (device, name), points in site.series.items()}
    return Site(site.name, site.timezone, series), devices


def days_with_readings(site: Site) -> int:
    """Of each series, after its device's warm-up."""
    arrivals = site.arrivals()
    judged = (points[points[:, 0] >= arrivals[device][0] + WARM_UP, 0] for (device, _), points in site.series.items())
    return sum(len(np.unique(times // DAY)) for times in judged)


def counted(site: Site, revisions: list[Incident]) -> Counter[str]:
    def at_least(risk: Risk) -> int:
        score = Score()
        score.add_untouched(site, namings(revisions, risk))
        return score.false

    return Counter(pages=at_least("high"), incidents=at_least("medium"))


def harms_paged(real: Site, exposure: Exposure, is_nameless: bool, seed: int) -> Counter[str]:
    site, harms = with_harms(real, exposure, seed)
    site, devices = anonymous(site) if is_nameless else (site, {device: device for device, _ in site.series})
    pages = namings(runs.learning(site.messages(), timezone=site.timezone).revisions, "high") if harms else []
    pages = [page for page in pages if page.kind not in ABOUT_SILENCE]
    paged = sum(
        any(page.device == devices[harm.device] and harm.start <= page.time <= harm.end for page in pages)
        for harm in harms
    )
    return Counter(planted=len(harms), paged=paged)


def row(name: str, found: Counter[str]) -> str:
    rates = (f"{found[key]} ({100 * found[key] / found['days']:.2f})" for key in ("pages", "incidents"))
    harm = f"{found['paged']} of {found['planted']}" if found["planted"] else "None planted"
    return f"| {name} | {found['days']:,} | {' | '.join(rates)} | {harm} |"


@click.command(help=f"{__doc__}\n\nSITES are among {', '.join(SITES)}. The default is all of them.")
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", metavar="[SITES]...", nargs=-1, type=click.Choice(list(SITES)))
@click.option("--nameless", is_flag=True, help="Hide every name, which leaves only the statistics.")
@click.option("--harm/--no-harm", default=True, help="Also run a copy of each site with harm planted in it.")
@click.option("--seed", default=1, show_default=True, help="Decides where the harm is planted.")
@click.option("--without", type=click.Choice(list(PARTS)), help="Leave out one part of the detection.")
def main(data: Path, names: tuple[str, ...], nameless: bool, harm: bool, seed: int, without: str | None) -> None:
    if without:
        click.get_current_context().with_resource(PARTS[without]())
    total, held_back = Counter[str](), defaultdict[str, list[str]](list)
    print(
        "| Site | Series-days | Pages (per 100) | All incidents (per 100) | Harm paged in time |\n" + "|---" * 5 + "|"
    )
    for name in names or SITES:
        load, exposure = SITES[name]
        if not (real := load(data)).series:
            raise click.UsageError(f"{data} has no readings of {name}; docs/reference/results.md lists the files")
        site = anonymous(real)[0] if nameless else real
        with without_each_step() as by_step:
            found = counted(site, runs.learning(site.messages(), timezone=site.timezone).revisions)
        for step, revisions in by_step.items():
            more = counted(site, revisions)
            more.subtract(found)
            held_back[step] += [f"{name} {n:+}{' pages' * (key == 'pages')}" for key, n in more.items() if n]
        found.update(harms_paged(real, exposure if harm else {}, nameless, seed), days=days_with_readings(site))
        total.update(found)
        print(row(name, found), flush=True)
    print(row("**All**", total), "\n\n| Without this step | Change in incidents |\n|---|---|")
    for step, changes in held_back.items():
        print(f"| `{step}` | {', '.join(changes) or 'None'} |")


if __name__ == "__main__":
    main()
