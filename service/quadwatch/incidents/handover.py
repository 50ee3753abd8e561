"""From a replay to a live run."""

from quadwatch.domain.events import Command
from quadwatch.domain.incidents import Incident
from quadwatch.incidents.stage import Stage

END_OF_REPLAY = "end_of_replay"


class Handover(Stage[None]):
    """Closes the incidents of a replay. No one was told of them, so a live fault must not hide in one."""

    name = "handover"
    state_type = None
    state = None

    def apply(self, command: Command) -> list[Incident]:
        if command.name != END_OF_REPLAY:
            return []
        revisions = [self.book.resolve(incident_id, command.time) for incident_id in list(self.book.state.open)]
        self.book.state.resolved.clear()
        return revisions
