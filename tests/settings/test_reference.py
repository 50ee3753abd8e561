"""The reference pages list every setting and every command, and nothing that is gone."""

import re
import tomllib
from pathlib import Path

from quadwatch.cli.app import COMMANDS
from quadwatch.settings import Settings
from quadwatch.settings.changes import NEED_RESTART

DOCS = Path(__file__).parents[2] / "docs"
SETTINGS = (DOCS / "reference/settings.md").read_text()


def rows(page):
    """Each table row, by the names in its first cell."""
    lines = [line for line in page.splitlines() if line.startswith("| `")]
    return {name: line for line in lines for name in re.findall(r"`\[*([\w-]+)[^`]*`", line.split("|")[1])}


def test_every_setting_is_listed_with_its_need_of_a_restart():
    listed = rows(SETTINGS)
    assert listed.keys() == Settings.model_fields.keys()
    assert {name for name, row in listed.items() if "†" in row} == set(NEED_RESTART)


def test_every_command_is_listed():
    assert rows((DOCS / "reference/commands.md").read_text()).keys() == set(COMMANDS)


def test_the_examples_of_tuning_are_valid():
    examples = re.findall(r"```toml\n(.*?)```", (DOCS / "tasks/tuning.md").read_text(), re.DOTALL)
    settings = Settings(**tomllib.loads("\n".join(examples)))
    assert settings.hard_limits[0].delay == 900
    assert settings.tuning
