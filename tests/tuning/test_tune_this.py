import json
import random
import time
from contextlib import closing

import numpy as np
import pytest

from quadwatch.domain.adjustments import Adjustment
from quadwatch.domain.arrays import HISTORY
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Tick
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.operations.tuning.preview import preview
from quadwatch.runtime.engine import Engine
from quadwatch.settings import Settings
from quadwatch.settings.tuning import Bounds
from quadwatch.store import checkpoints
from support.console import Site
from support.engines import feed
from support.processes import wait_for
from support.traffic import merged, message, opened, run_online, times

BOX = "campus/alder/101/box"
SERIES = {"device": BOX, "attribute": "level"}


def breaches(site):
    return site.get("/incidents", kind="limit", status="firing")


def test_a_limit_is_obeyed_audited_and_undone(broker, tmp_path):
    with Site(broker, tmp_path / "data") as site:
        site.hear(BOX, {"level": 1})
        made = json.loads(site.run("tune", BOX, "level", "--max", "5", "--reason", "spoils", "--json").stdout)
        assert made["limit"] == {"min": None, "max": 5, "risk": "high", "for": 0, "margin": 0, "per_hour": False}
        assert "limit: at most 5, high risk" in site.run("tune", BOX).stdout
        site.hear(BOX, {"level": 9})
        assert len(breaches(site)) == 1
        site.run("tune", "--undo", made["id"])
        site.run("tune", "--undo", made["id"], expect=1)
        assert site.get("/tunings") == []
        site.hear(BOX, {"level": 9})
        assert breaches(site)[0]["conditions"][0]["ending"] == "the settings no longer watch for it"
        assert {"tune", "undo_tuning"} <= {entry["kind"] for entry in site.get("/audit")}


def test_an_operators_limit_takes_the_place_of_the_settings_until_it_is_undone(broker, tmp_path):
    with Site(broker, tmp_path / "data") as site:
        site.hear(BOX, {"heat": 1})
        made = site.post("/tunings", device=BOX, attribute="heat", limit={"max": 100})
        site.hear(BOX, {"heat": 99})
        assert not breaches(site)
        site.api.delete(f"/tunings/{made['id']}").raise_for_status()
        site.hear(BOX, {"heat": 99})
        assert breaches(site)


@pytest.mark.parametrize("loses_checkpoints", [False, True])
def test_a_tuning_survives_a_restart(broker, tmp_path, loses_checkpoints):
    with Site(broker, tmp_path / "data") as site:
        site.hear(BOX, {"level": 1})
        kept, undone = (site.post("/tunings", **SERIES, limit={"max": most}) for most in (5, 50))
        site.api.delete(f"/tunings/{undone['id']}").raise_for_status()
    for file in checkpoints.files(site.data_dir) * loses_checkpoints:
        file.unlink()
    with Site(broker, tmp_path / "data") as site:
        site.hear(BOX, {"level": 9})
        assert wait_for(lambda: breaches(site))
        assert site.get("/tunings") == [kept]


def test_the_preview_counts_what_the_gateway_would_have_raised(broker, tmp_path):
    start = time.time() // HOUR * HOUR - 2 * DAY

    def level(at):  # a door is open for five minutes every six hours, and once for an hour
        return 60 if (at - start) % (6 * HOUR) < 5 * MINUTE or 27 * HOUR <= at - start < 28 * HOUR else 1

    traffic = [message(at, BOX, {"heat": level(at)}) for at in times(2, 5 * MINUTE, start)]
    with Site(broker, tmp_path / "data", tuning=[{"device": BOX, "alerts": "never"}]).learn(traffic) as site:
        same = site.post("/tunings/preview", device=BOX, attribute="heat", limit={"max": 50})
        assert same["before"] == same["after"] == {"high": 9, "medium": 0}
        assert (same["readings"], same["is_estimate"]) == (len(traffic), False)
        said = site.run("tune", BOX, "heat", "--max", "50", "--for", "15m", "--preview").stdout
        assert said.startswith("In the last 30 days this gave 9 pages. It would have given 1 page. It takes the place")
        assert "hard limits are never muted" in site.post("/tunings/preview", device=BOX, alerts="never")["summary"]
        assert site.get("/tunings") == []


def test_the_preview_of_muting_and_of_critical(broker, tmp_path):
    start, site = time.time() - 4 * DAY, Site(broker, tmp_path / "data")
    box = [message(at, BOX, {"level": 1}) for at in times(3.5, start=start) if not 0 < at - start - 3 * DAY < 4 * HOUR]
    with closing(Engine(site.settings)) as engine:
        feed(engine, merged(box, [Tick(start + 3.5 * DAY)]))
    with site:
        muted = site.post("/tunings/preview", device=BOX, alerts="never")
        assert (muted["before"], muted["after"]) == ({"high": 0, "medium": 1}, {"high": 0, "medium": 0})
        assert site.post("/tunings/preview", **SERIES, alerts="critical")["after"] == {"high": 1, "medium": 0}
        assert site.post("/tunings/preview", **SERIES, sensitivity="high")["is_estimate"]


def test_mistakes_are_refused_with_their_cause(broker, tmp_path):
    with Site(broker, tmp_path / "data") as site:
        site.hear(BOX, {"level": 1})
        for arguments, code, cause in [
            (("nowhere", "level", "--max", "5"), 1, "there is no device nowhere"),
            ((BOX, "levle", "--max", "5"), 1, "it has level"),
            ((BOX, "--max", "5"), 2, "a limit needs an attribute"),
            ((BOX, "level", "--max", "5", "--for", "15"), 2, "with its unit"),
            ((BOX, "level", "--max", "nan"), 2, "finite"),
            ((BOX, "level", "--for", "15m"), 2, "give min, max or both"),
            (("--alerts", "never"), 2, "name a device"),
        ]:
            assert cause in site.run("tune", *arguments, expect=code).stderr
        assert site.get("/tunings") == []


@pytest.mark.parametrize("seed", range(6))
def test_a_limits_preview_agrees_with_the_pipeline(seed):
    rng, given = random.Random(seed), {"max": 50, "for": f"{seed % 3 * 10}m", "margin": seed % 2}
    stamps = times(12, 10 * MINUTE)
    values = [rng.gauss(49, 2) if at % (4 * DAY) < 6 * HOUR else 40.0 for at in stamps]
    traffic = [message(at, BOX, {"level": value}) for at, value in zip(stamps, values, strict=True)]
    only_the_limit = {"hard_limits": [{"attribute": "level"} | given], "tuning": [{"device": BOX, "alerts": "never"}]}
    raised = opened(run_online(traffic, **only_the_limit).incidents)
    readings = np.zeros(len(stamps), HISTORY)
    readings["time"], readings["value"] = stamps, values
    wish = Adjustment(id="", **SERIES, limit=Bounds(**given).limit())
    found = preview(Settings(), [], wish, Device(0, BOX, "", 0, 0), [], readings, stamps[-1])
    assert 0 < len(found.after) == len(raised)
