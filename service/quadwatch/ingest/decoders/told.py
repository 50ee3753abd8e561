"""The claims that have been passed on, so that none is passed on twice. A restart forgets them."""

from functools import lru_cache
from itertools import islice

from msgspec.structs import astuple

from quadwatch.domain.meanings import Claim

MAX_SUBJECTS = 1_000_000  # devices and series; past it the older half is forgotten
_SUBJECT_FIELDS = 3  # a claim begins with its source, device and attribute
_shared = lru_cache(4_096)(tuple[int | None, ...])  # most series say the same as many others


class Told:
    """It keeps hashes, so that long names take no room."""

    def __init__(self) -> None:
        self._facts: dict[int, tuple[int | None, ...]] = {}

    def is_news(self, claim: Claim) -> bool:
        """A field that is None says nothing, and leaves what was said before."""
        fields = astuple(claim)
        subject, said = hash(fields[:_SUBJECT_FIELDS]), fields[_SUBJECT_FIELDS:]
        known = self._facts.get(subject) or (None,) * len(said)
        merged = tuple(old if new is None else hash(new) for old, new in zip(known, said, strict=True))
        if merged == known:
            return False
        if len(self._facts) >= MAX_SUBJECTS:
            self._facts = dict(islice(self._facts.items(), MAX_SUBJECTS // 2, None))
        self._facts[subject] = _shared(merged)
        return True
