import re
from pathlib import Path

from msgspec.structs import replace

from quadwatch import metrics
from quadwatch.operations.notify.test_notifications import imagined
from quadwatch.runtime import gauges
from support.console import Site
from support.processes import wait_for
from support.traffic import climate


def test_open_incidents_are_counted_by_building_until_they_end(tmp_path, broker):
    labels = {"building": "alder", "category": "equipment", "risk": "high"}
    with Site(broker, tmp_path / "data") as site:
        site.incident("campus/alder/1/oven")
        wait_for(lambda: site.metric("building_incidents_open", **labels) == 1)
        site.resolve_all()
        wait_for(lambda: site.metric("building_incidents_open", **labels) is None)


def test_buildings_are_capped_and_one_with_a_page_keeps_its_name():
    tasks = [imagined(0, risk="medium", building=f"b{number}") for number in range(3 * gauges.MAX_BUILDINGS)]
    page = imagined(0, building="zeta")
    spread = replace(page, conditions=page.conditions + tasks[0].conditions)
    counts = gauges.by_building([*tasks, spread])
    assert len({building for building, _, _ in counts}) == gauges.MAX_BUILDINGS + 1
    assert (counts["zeta", "gateway", "high"], counts["b0", "gateway", "medium"]) == (1, 2)
    assert counts.total() == len(tasks) + 2


def test_the_metrics_and_the_status_agree_on_the_series(tmp_path, broker, monkeypatch):
    monkeypatch.setattr(gauges, "SERIES_AT_ONCE", 1)
    with Site(broker, tmp_path / "data").learn(climate("campus/a/1/air", 4, every=1800)) as site:
        site.hear("campus/a/1/lamp", {"mode": "eco", "level": 3})  # a word is a series too
        site.hear("campus/a/1/lamp/set", {"level": 4})  # a command is not a second one

        def counts():
            status = site.get("/status")
            return [(site.metric("series", state=state), status[f"series_{state}"]) for state in ("ready", "learning")]

        wait_for(lambda: counts() == [(2, 2), (2, 2)], what="two series ready and two learning")


def test_every_reason_for_a_rejection_is_counted_from_zero():
    sources = Path(metrics.__file__).parent.rglob("*.py")
    reasons = {reason for path in sources for reason in re.findall(r'Refused\(\s*"(\w+)"', path.read_text())}
    assert "bad_json" in reasons and reasons <= set(metrics.REJECTIONS)
