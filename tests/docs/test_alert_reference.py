"""What the manual says of alerts agrees with the product."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from quadwatch.domain.kinds import Ending, Kind
from quadwatch.risk.quieting import STEPS
from support.console import run

DOCS = Path(__file__).parents[2] / "docs"
ALERTS, TRIP = ((DOCS / page).read_text() for page in ("reference/alerts.md", "internals/message-to-alert.md"))


def examples(page):
    return re.findall(r"```json\n(.*?)```", page, re.DOTALL)


@pytest.fixture(scope="module")
def freezer_alerts(tmp_path_factory):
    recording = tmp_path_factory.mktemp("trip") / "freezer.jsonl"
    recording.write_text(examples(TRIP)[0])
    return run("replay", recording, "--timezone", "UTC").stdout.splitlines()


def test_the_worked_trip_gives_the_alerts_that_it_shows(freezer_alerts):
    for shown, real in zip(examples(TRIP)[1:], freezer_alerts, strict=True):
        for piece in re.split(r"\s*…\}?\s*", shown.replace("\n ", "")):
            assert piece in real


def test_the_reference_shows_a_real_alert_and_explains_all_its_fields(freezer_alerts):
    real = json.loads(freezer_alerts[0])
    assert json.loads(examples(ALERTS)[0]) == real | {"conditions": ["…"]}
    assert [name for name in (*real, *real["evidence"][0], *real["conditions"][0]) if f"`{name}`" not in ALERTS] == []


def test_every_kind_is_listed_with_its_category_and_every_resolution_is_explained():
    rows = [line.split("|") for line in ALERTS.partition("## Kinds")[2].partition("## Topics")[0].splitlines()]
    listed = {kind: row[2].strip(" `") for row in rows if row[1:] for kind in re.findall(r"`(\w+)`", row[1])}
    assert listed == {kind: kind.category for kind in Kind if kind is not Kind.UNUSUAL}
    assert [ending for ending in Ending if f"`{ending}`" not in ALERTS] == []


def test_the_generated_tables_are_up_to_date():
    subprocess.run([sys.executable, DOCS.parent / "scripts/tables", "--check"], check=True)


def test_every_step_that_why_can_name_is_explained():
    rows = re.findall(r"^\|.*", (DOCS / "tasks/what-pages.md").read_text().partition("## What quiets")[2], re.M)
    listed = set(re.findall(r"`(\w+)`", "".join(rows)))
    assert listed == {"pending", *(step.name for step in STEPS), "tuning", "verdicts", "aftermath"}
