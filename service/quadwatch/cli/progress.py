"""For commands that take long: a progress bar, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager


@contextmanager
def progress(text: str, total: float | None, prints_data: bool = False) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with each further amount done."""
    if not sys.stderr.isatty() or (prints_data and sys.stdout.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(text, total=total)
        yield lambda amount: bar.advance(task, amount)


def waiting(text: str) -> AbstractContextManager[object]:
    """For work of unknown length."""
    return progress(text, None)
