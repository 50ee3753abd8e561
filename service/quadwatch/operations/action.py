"""A command that changes stored data. Put it in a module `commands` of its package, where the log finds it."""

from quadwatch.domain.events import Command
from quadwatch.pipeline.output import Output
from quadwatch.store.database import Database


class Action(Command):
    def record(self, db: Database) -> None:
        """Called in the transaction that logs it."""
        raise NotImplementedError


def record_actions(db: Database, output: Output) -> None:
    for command in output.commands:
        if isinstance(command, Action):
            command.record(db)
