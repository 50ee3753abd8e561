"""What an operator may tell the inventory."""

from quadwatch.domain.events import Command

UNKNOWN = "-"  # as a fact: there is none, whatever the names and messages say


class Correct(Command, tag="correct_inventory"):
    """A fact of None takes an earlier correction back."""

    device: str
    attribute: str | None
    facts: dict[str, str | None]  # quantity, unit, context, role and part of the series; name, building and room


class Answer(Correct, tag="answer_question"):
    """Its device and attribute are patterns, as in the spreadsheet. With no fact, it takes the answer back."""


class Merge(Command, tag="merge_devices"):
    """A device, or one series of it, goes on under another name. An `into` of None takes the alias back."""

    device: str
    into: str | None
    attribute: str | None = None
    into_attribute: str | None = None
