"""The command, the API and `discover`."""

import csv
import io
import json
import zipfile
from contextlib import closing
from pathlib import Path

from quadwatch.runtime import replay
from quadwatch.runtime.engine import Engine
from quadwatch.settings import Settings
from quadwatch.settings.load import load
from quadwatch.store import checkpoints
from support.console import Site, run
from support.inventory import learn
from support.traffic import MONDAY, climate, message

PROBE = "campus/alder/101/probe"


def listed(folder, *more):
    lines = map(json.loads, run("inventory", "--data-dir", folder, *more).stdout.splitlines())
    return {(line["device"], line["attribute"]): line for line in lines}


def test_the_spreadsheet_is_written_edited_and_read_back(tmp_path):
    folder = tmp_path / "data"
    learn(folder, [message(MONDAY, PROBE, {"x3": 4}), message(MONDAY, "plug/x", "64 W"), *climate(PROBE, 1.3)])
    before = listed(folder)
    assert before[PROBE, "temperature"]["sources"] == {
        **dict.fromkeys(("building", "room", "quantity", "role"), "name"),
        **dict.fromkeys(("unit", "context"), "values"),
    }
    assert (before["plug", "x"]["quantity"], before["plug", "x"]["source"]) == ("power", "message")
    assert list(listed(folder, "--unknown")) == [(PROBE, "x3")]
    text = run("inventory", "--data-dir", folder, "--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))
    next(row for row in rows if row["attribute"] == "x3").update(quantity="temperature", name="Sample fridge")
    with (tmp_path / "sheet.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows([*rows, {"device": "gone", "unit": "W"}])
    (config := tmp_path / "q.toml").write_text('inventory = "sheet.csv"')
    line = listed(folder, "--config", config)[PROBE, "x3"]
    assert (line["name"], line["context"], line["source"]) == ("Sample fridge", "cold_storage", "spreadsheet")
    assert "matches nothing: gone" in run("inventory", "--data-dir", folder, "--config", config).stderr


def test_corrections_and_merges_outlive_a_lost_checkpoint(broker, tmp_path):
    with Site(broker, tmp_path) as site:
        site.hear(PROBE, {"x": 1})
        site.hear("plug/x", "64 W")
        (line,) = site.post("/inventory/corrections", device=PROBE, attribute="x", unit="degF", name="Kiln")
        assert (line["quantity"], line["unit"], line["source"]) == ("temperature", "°F", "operator")
        assert site.incident(PROBE)["summary"].startswith("Kiln, alder 101: ")
        site.run("devices", "--merge", "plug", "--into", "socket")
        assert [line["device"] for line in site.get("/inventory", search="SOCK")] == ["socket"]
        assert listed(tmp_path)["socket", "x"]["unit"] == "W"
        for wish, status in [
            ({"device": "nobody", "room": "1"}, 404),
            ({"device": PROBE, "attribute": "y", "unit": "W"}, 404),
            ({"device": PROBE, "unit": "W"}, 400),
            ({"device": PROBE, "attribute": "x", "role": "boss"}, 400),
            ({"device": PROBE, "attribute": "x", "part": "koi pond"}, 400),
            ({"device": PROBE, "attribute": "x", "part": "Discharge air"}, 200),
            ({"device": PROBE}, 400),
        ]:
            assert site.api.post("/inventory/corrections", json=wish).status_code == status
        site.post("/inventory/corrections", device="socket", room="7")
        assert site.api.delete("/inventory/corrections", params={"device": "socket"}).json()[0]["room"] is None
        assert "°F" in site.get("/inventory/words")["quantities"]["temperature"]
        assert site.api.post("/inventory/merge", json={"device": "a", "into": "b"}).status_code == 404
    for file in checkpoints.files(tmp_path):
        file.unlink()
    assert listed(tmp_path)[PROBE, "x"]["unit"] == "°F"
    with Site(broker, tmp_path) as site:
        found = {line["device"]: line["unit"] for line in site.get("/inventory") if line["attribute"] == "x"}
    assert found == {PROBE: "°F", "socket": "W"}


def test_a_folder_of_format_1_has_meanings(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "store/formats/1/data.zip") as archive:
        archive.extractall(tmp_path)
    folder = next(tmp_path.rglob("quadwatch.db")).parent
    assert {"temperature", "carbon_dioxide"} <= {line["quantity"] for line in listed(folder).values()}


def test_discover_says_what_it_recognised_and_drafts_the_spreadsheet(broker, peer, tmp_path):
    peer.publish(PROBE, json.dumps({"co2": 500, "x3": 1}), retain=True)
    arguments = "discover", "--broker", broker.url, "--count", 1, "--spreadsheet", (sheet := tmp_path / "draft.csv")
    output = run(*arguments).stdout
    assert "Recognised 1 of 2 series" in output
    assert output.index("carbon_dioxide") < output.index("Not recognised") < output.rindex("x3")
    (config := tmp_path / "draft.toml").write_text(output)
    assert [(row.attribute, row.unit, row.room) for row in load(config).inventory_rows] == [
        ("co2", "ppm", "101"),
        ("x3", "", "101"),
    ]
    assert "must be a new file" in run(*arguments, expect=2).output
    assert sheet.stat().st_size


def test_an_alarm_pages_while_a_flood_of_new_series_still_waits(tmp_path):
    flood = [message(MONDAY, f"bas/b/VAV-{n}", {f"x{k}": 1 for k in range(10)}) for n in range(600)]
    with closing(Engine(Settings(data_dir=tmp_path, timezone="UTC"))) as engine:
        steps = list(replay.replay(engine, [*flood, message(MONDAY + 1, "chem/hall/detector", {"smoke": True})]))
        assert "chem/hall/detector" in engine.pipeline.inventory.state.waiting
    assert [each.risk for step in steps for each in step.output.incidents if "smoke" in str(each)] == ["high"]
