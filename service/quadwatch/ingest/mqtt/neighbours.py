"""Other gateways on the same broker. What they publish is not traffic.

Everything below the default prefix is left out. A gateway with a prefix elsewhere announces it there, where an
ACL can keep devices from writing. Even so, an announcement hides only the topics that a gateway would use.
"""

import logging
from collections.abc import Iterable

from quadwatch.domain.rows import Message

log = logging.getLogger(__name__)

ROOT = "quadwatch/"
ANNOUNCEMENTS = f"{ROOT}gateways/"
OUTPUTS = ("alerts", "active", "zones", "labels", "audit", "verdicts", "home_assistant")  # levels below a prefix
SINGLE_OUTPUTS = ("status", "doctor")
MAX_NEIGHBOURS, LONGEST_PREFIX = 100, 200
USUAL_PREFIXES = ("quadwatch", "quadwatch/+", "quadwatch/+/+")  # which are not announced


def state_filters(prefixes: Iterable[str]) -> list[str]:
    """Where those gateways say whether they are online, and what they have open."""
    return [f"{prefix}/{end}" for prefix in prefixes for end in ("status", "active/+")]


class Neighbours:
    def __init__(self, own_prefix: str, known: Iterable[tuple[str, str]] = ()) -> None:
        self._own = f"{own_prefix}/"
        self.prefixes = dict(known)  # by the topic of the announcement
        self._update()

    def traffic(self, messages: list[Message]) -> list[Message]:
        if len(kept := self._without_outputs(messages)) == len(messages):
            return kept  # so there was no announcement either
        for message in [message for message in messages if message.topic.startswith(ANNOUNCEMENTS)]:
            self._note(message.topic, message.payload[:LONGEST_PREFIX].decode(errors="replace"))
        return self._without_outputs(messages)

    def outputs(self, messages: list[Message]) -> list[Message]:
        """What `traffic` leaves out."""
        return [
            message for message in messages if message.topic.startswith(self._below) or message.topic in self._exactly
        ]

    def _without_outputs(self, messages: list[Message]) -> list[Message]:
        below, exactly = self._below, self._exactly
        return [message for message in messages if not (message.topic.startswith(below) or message.topic in exactly)]

    def _note(self, topic: str, prefix: str) -> None:
        if not prefix or not prefix.isprintable() or {"+", "#"} & set(prefix):  # it goes into filters
            self.prefixes.pop(topic, None)
        elif self.prefixes.get(topic) != prefix and (topic in self.prefixes or len(self.prefixes) < MAX_NEIGHBOURS):
            self.prefixes[topic] = prefix
            if f"{prefix}/" != self._own:
                log.info("Another gateway publishes below %s/. That is not read as traffic.", prefix)
        self._update()

    def _update(self) -> None:
        prefixes = set(self.prefixes.values())
        self._below = (*{ROOT, self._own}, *(f"{prefix}/{level}/" for prefix in prefixes for level in OUTPUTS))
        self._exactly = {f"{prefix}/{name}" for prefix in prefixes for name in SINGLE_OUTPUTS}
