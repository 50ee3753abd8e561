import logging
from pathlib import Path
from typing import Any

import click

from quadwatch.cli import options
from quadwatch.cli.progress import progress
from quadwatch.settings.load import load

log = logging.getLogger(__name__)


@click.command()
@click.argument("file", type=options.EXISTING_FILE)
@options.data_dir
@options.config
def restore(file: Path, **flags: Any) -> None:
    """Bring a backup back, into an empty data folder."""
    folder = load(**flags).data_dir
    from quadwatch.store import backups

    with progress("Restoring", 2 * file.stat().st_size) as advance:
        backups.restore(file, folder, advance)
    log.info("Restored %s into %s", file, folder)
