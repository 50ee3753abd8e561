"""Options that several commands share. Each but `config` is a setting of the same name."""

from pathlib import Path

import click

FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

config = click.option("--config", type=EXISTING_FILE, envvar="QUADWATCH_CONFIG", help="A TOML settings file.")
timezone = click.option("--timezone", metavar="ZONE", help="The site's IANA time zone. Default: this machine's.")
sensitivity = click.option("--sensitivity", metavar="low|normal|high", help="Default: normal.")
data_dir = click.option("--data-dir", type=click.Path(file_okay=False, path_type=Path), help="The data folder.")
broker = click.option("--broker", metavar="URL", help="Default: mqtt://localhost:1883.")
topic = click.option("--topic", metavar="FILTER", multiple=True, help="Repeatable. Default: #.")
listen = click.option("--listen", metavar="HOST:PORT", help="The HTTP address. Default: 127.0.0.1:9883.")
