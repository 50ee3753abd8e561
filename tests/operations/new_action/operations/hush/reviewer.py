from msgspec.structs import replace
from quadwatch.operations.hush.commands import Hush

from quadwatch.incidents.reviewer import Reviewer


class Hushed(Reviewer[set[str]]):
    name, state_type = "hushed", set[str]

    def apply(self, command, tracker):
        if isinstance(command, Hush):
            self.state.add(command.device)
        return []

    def review(self, finding, now, tracker):
        return replace(finding, risk="low") if self.state.intersection(finding.devices) else finding


REVIEWER = Hushed
