"""One message or table row of a file, in a form that sorts by time and can wait on disk."""

from msgspec import Struct

from quadwatch.domain.rows import Row

BAD_RECORD = "bad_record"
LATEST = 4_102_444_800.0  # the year 2100


class Record(Struct, array_like=True, gc=False):
    time: float  # 0 for a broken one
    topic: str
    payload: bytes = b""
    retain: bool = False
    rows: list[Row] | None = None  # from a table
    problem: tuple[str, str] | None = None  # a fixed reason, and the detail
    number: int = 0


def broken(detail: str) -> Record:
    return Record(0.0, "", problem=(BAD_RECORD, detail))


def utf8(text: str) -> str:
    """Text read with surrogateescape, with its stray bytes marked."""
    return text if text.isascii() else text.encode(errors="surrogatepass").decode(errors="replace")
