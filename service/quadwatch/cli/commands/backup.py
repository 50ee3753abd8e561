import logging
from pathlib import Path
from typing import Any

import click

from quadwatch.cli import options
from quadwatch.cli.progress import progress
from quadwatch.settings.load import load

log = logging.getLogger(__name__)


@click.command()
@click.argument("file", type=options.FILE)
@options.data_dir
@options.config
def backup(file: Path, **flags: Any) -> None:
    """Copy the data folder into one file. The gateway may be running."""
    folder = load(**flags).data_dir
    from quadwatch.store import backups, checkpoints
    from quadwatch.store.database import FILE_NAME

    sizes = (path.lstat().st_size for path in (*folder.glob(FILE_NAME), *checkpoints.files(folder)))
    with progress("Copying", sum(sizes)) as advance:
        backups.create(folder, file, advance)
    log.info("Wrote %s (%.1f MB)", file, file.stat().st_size / 1e6)
