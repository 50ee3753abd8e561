"""Settings for rules: a file of the user's own, and short changes to the shipped limits."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, FiniteFloat, PrivateAttr, model_validator

from quadwatch.rulebook import files
from quadwatch.rulebook.equipment import Table
from quadwatch.rulebook.rule import Mistake, Rule
from quadwatch.settings.section import Section


class HarmChange(Section):
    limit: FiniteFloat | None = None  # in its quantity's unit
    minutes: Annotated[FiniteFloat, Field(ge=0, le=43_200)] | None = None
    risk: Literal["low", "medium", "high"] | None = None  # low switches it off

    def table(self, name: str) -> dict[str, Any]:
        wait = None if self.minutes is None else f"{self.minutes:f}m"
        given = {"id": name, "limit": self.limit, "for": wait, "risk": self.risk}
        return {key: value for key, value in given.items() if value is not None}


def _known(changes: dict[str, HarmChange]) -> dict[str, HarmChange]:
    harms = [name for name, table in files.shipped_tables().items() if "limit" in table] if changes else []
    if unknown := set(changes) - set(harms):
        raise ValueError(f"{min(unknown)} is none of {', '.join(harms)}")
    for name, change in changes.items():
        try:
            files.checked_change(change.table(name), files.shipped_tables())
        except Mistake as mistake:
            raise ValueError(f"{name}.{mistake}") from None
    return changes


class RuleSettings(Section):
    harm: Annotated[dict[str, HarmChange], AfterValidator(_known)] = Field(default_factory=dict)
    """Changes a shipped rule, by its id."""
    rules_file: Path | None = None
    """A file of your own rules, and of changes to the shipped ones."""
    _rule_tables: tuple[Table, ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _read_rules(self) -> Self:
        self._rule_tables = files.read(self.rules_file.expanduser()) if self.rules_file else ()
        return self

    @property
    def rule_tables(self) -> tuple[Table, ...]:
        return self._rule_tables

    def all_rules(self) -> dict[str, Rule]:
        return files.all_rules([*(change.table(name) for name, change in self.harm.items()), *self._rule_tables])
