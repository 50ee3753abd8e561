"""Reads the points of a building's model, in Brick or Project Haystack, with their equipment and what serves it."""

import io
import json
from pathlib import Path

from quadwatch.domain.named_files import check_file
from quadwatch.settings import haystack
from quadwatch.settings.modelled import ModelPoint

LARGEST_FILE = 1 << 26


def read(path: Path) -> tuple[ModelPoint, ...]:
    """Raises ValueError with the file and the cause."""
    try:
        check_file(path, LARGEST_FILE)
        data = path.read_bytes()
        text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()  # with any line ends
        if not (points := _points(text, path.suffix.lower())):
            raise ValueError("it has no points")
    except OSError as error:
        raise ValueError(f"cannot read the building model {path}: {error.strerror}") from None
    except UnicodeError:
        raise ValueError(f"the building model {path}: it is not UTF-8 text") from None
    except RecursionError:
        raise ValueError(f"the building model {path}: it is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"the building model {path}: {error}") from None
    return tuple(sorted(points))


def _points(text: str, suffix: str) -> list[ModelPoint]:
    if suffix == ".ttl":
        from quadwatch.settings import brick  # rdflib is slow to import, and few sites need it

        return brick.points(text)
    if suffix not in haystack.READERS:
        raise ValueError(f"its name must end in .ttl for Brick, or in {', '.join(haystack.READERS)} for Haystack")
    return haystack.points(haystack.READERS[suffix](text))
