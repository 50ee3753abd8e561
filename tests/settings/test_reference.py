"""The reference pages list every setting and every command, and nothing that is gone."""

import re
import tomllib
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from quadwatch.cli.app import COMMANDS, main
from quadwatch.settings import Settings
from quadwatch.settings.changes import NEED_RESTART

DOCS = Path(__file__).parents[2] / "docs"
SETTINGS = (DOCS / "reference/settings.md").read_text()


def rows(page):
    """Each table row, by the names in its first cell."""
    lines = [line for line in page.splitlines() if line.startswith("| `")]
    return {name: line for line in lines for name in re.findall(r"`\[*([\w-]+)[^`]*`", line.split("|")[1])}


def fields_within(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [field.alias or name for name, field in annotation.model_fields.items()]
    return [name for argument in get_args(annotation) for name in fields_within(argument)]


def test_every_setting_is_listed_with_its_fields_and_its_need_of_a_restart():
    listed = rows(SETTINGS)
    assert listed.keys() == Settings.model_fields.keys()
    assert {name for name, row in listed.items() if row.endswith("| yes |")} == set(NEED_RESTART)
    for name, field in Settings.model_fields.items():
        assert [inner for inner in fields_within(field.annotation) if f"`{inner}`" not in listed[name]] == [], name


def test_each_plain_default_is_the_real_one():
    for name, row in rows(SETTINGS).items():
        if type(default := Settings.model_fields[name].default) in (str, int, float, bool):
            assert row.split("|")[2].strip() == f"`{str(default).lower()}`"


def test_every_command_is_listed_with_its_subcommands():
    listed = rows((DOCS / "reference/commands.md").read_text().partition("## Doctor")[0])
    assert listed.keys() == set(COMMANDS)
    for name, row in listed.items():
        inner = getattr(main.get_command(None, name), "commands", ())
        assert [each for each in inner if f"`{each}`" not in row] == [], name


def test_the_examples_of_tuning_are_valid():
    examples = re.findall(r"```toml\n(.*?)```", (DOCS / "tasks/tuning.md").read_text(), re.DOTALL)
    settings = Settings(**tomllib.loads("\n".join(examples)))
    assert settings.hard_limits[0].delay == 900
    assert settings.tuning
