"""What is wrong between the gateway and its broker just now, in sentences for the log and for `status`."""

import logging
from collections.abc import Iterator

from quadwatch.domain.names import printable

log = logging.getLogger(__name__)


class Problems:
    """At most one for each subject. Any thread may read them."""

    def __init__(self) -> None:
        self._sentences: dict[str, str] = {}

    def report(self, subject: str, sentence: str) -> None:
        """It is logged once, however often it is reported."""
        if self._sentences.get(subject) != (sentence := printable(sentence)):
            self._sentences = self._sentences | {subject: sentence}
            log.warning("%s", sentence)

    def clear(self, subject: str) -> None:
        if subject in self._sentences:
            self._sentences = {other: text for other, text in self._sentences.items() if other != subject}

    def has(self, subject: str) -> bool:
        return subject in self._sentences

    def __iter__(self) -> Iterator[str]:
        return iter(self._sentences.values())
