"""With this folder on PYTHONPATH, its files are found as if they had been added to the source."""

from importlib import import_module
from pathlib import Path

for package in ("operations", "console.api", "cli.commands"):
    import_module(f"quadwatch.{package}").__path__.append(str(Path(__file__).parent.joinpath(*package.split("."))))
