"""Reproduces the figures of docs/reference/results.md from public data sets."""

from functools import cache
from pathlib import Path

import click

from benchmarks.detecting import buildings, labelled

PARTS = ("headline", "parts", "training", "curves", "nab", "gecco", "ds2os")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--picture", type=click.Path(path_type=Path), default="detection.png", show_default=True)
def main(data: Path, parts: tuple[str, ...], picture: Path) -> None:
    sites = cache(lambda: buildings.Buildings(data))
    for part in parts or PARTS:
        print(f"## {part}", flush=True)
        if part == "curves":
            buildings.curves(sites(), picture)
        elif hasattr(labelled, part):
            getattr(labelled, part)(data)
        else:
            getattr(buildings, part)(sites())


if __name__ == "__main__":
    main()
