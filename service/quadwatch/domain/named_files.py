"""Files that the settings name. Only the code that reads settings calls this, and the core never does."""

from pathlib import Path


def check_file(path: Path, most_bytes: int, if_larger: str = "") -> None:
    """Reading a pipe would hang, and a huge file would fill the memory. Raises ValueError or OSError."""
    if path.exists() and not path.is_file():
        raise ValueError("it is not a file")
    if path.stat().st_size > most_bytes:
        raise ValueError("; ".join(filter(None, (f"it is larger than {most_bytes >> 20} MiB", if_larger))))
