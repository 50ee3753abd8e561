"""Tables in the shapes that loggers, dashboards and databases give them."""

import gzip
import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow
import pyarrow.parquet
import pytest

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.rows import Rejection
from quadwatch.domain.times import iso
from quadwatch.ingest.recordings import converted, lines
from quadwatch.ingest.recordings.columns import Hints
from quadwatch.ingest.recordings.reader import read
from quadwatch.ingest.recordings.typed_columns import read_table

EXPORTS = Path(__file__).with_name("exports")
EXPECTED = json.loads((EXPORTS / "expected.json").read_text())
ONE, TWO = "2026-03-17T14:00:00Z", "2026-03-17T14:15:00Z"


@pytest.fixture
def save(tmp_path):
    def saved(content, name="log.csv"):
        (tmp_path / name).write_text(content.replace("<1>", ONE).replace("<2>", TWO))
        return tmp_path / name

    return saved


def rows(*paths, tz=UTC, **hints):
    items = list(read(paths, tz, hints=Hints(**hints)))
    assert not [item for item in items if isinstance(item, Rejection)]
    return [(iso(row.timestamp), item.topic, row.attribute, row.value) for item in items for row in item.rows]


def series(*paths):
    return [row[1:] for row in rows(*paths)]


@pytest.mark.parametrize("name", EXPECTED)
def test_an_export_gives_its_rows(name):
    case, found = EXPECTED[name], rows(EXPORTS / name)
    kept = [(time, key, value) for time, _, key, value in found if key not in case.get("optional_attributes", ())]
    assert sorted(kept) == sorted((row["timestamp"], row["attribute"], row["value"]) for row in case["rows"])
    assert len({row[1] for row in found}) == case["devices"]


@pytest.mark.parametrize(
    "content",
    [
        '"Date Time, GMT-05:00",t\n03/17/26 09:00:00 AM,1\n',
        "#;Date Time, GMT-05:00;t\n1.0;03/17/26 09:00:00 AM;1\n```\n",
        "Time (UTC+5:30),t\n2026-03-17 19:30,1\n",
        "timestamp_utc,t\n2026-03-17 14:00,1\n",
        'Date,"Time, GMT+0100",t\n2026-03-17,15:00,1\n',
        "Time (America/Chicago),t\n2026-03-17 09:00,1\n",
        "Date-Time (EST),t\n03/17/2026 09:00,1\n",
        "Date-Time (CST/CDT),t\n03/17/2026 09:00,1\n",
        "Time zone: Europe/Paris\ntime,t\n2026-03-17 15:00,1\n",
        "time,t\nUTC,°C\n2026-03-17 14:00,1\n",
        "time,t\n17-Mar-26 10:00:00 AM EDT,1\n",
        "Time (UTC),t\n2026-03-17 16:00+02:00,1\n",
        "Time (yy/mm/dd),t\n26/03/17 23:00,1\n",
        "Time (dd/mm/yyyy),t\n03/17/2026 23:00,1\n",  # saved again by a spreadsheet with other habits
    ],
)
def test_the_heading_tells_the_zone_and_the_order(save, content):
    assert rows(save(content), tz=ZoneInfo("Asia/Tokyo")) == [(ONE, "log", "t", 1)]


@pytest.mark.parametrize(
    ("pattern", "day"), [("MM/DD/YYYY h:mm", "03-02"), ("jj/mm/aaaa", "02-03"), ("TT/MM/JJ", "02-03")]
)
def test_the_heading_settles_an_ambiguous_date(save, pattern, day):
    assert rows(save(f"Time ({pattern}),t\n03/02/2026 10:00,1\n"))[0][0] == f"2026-{day}T10:00:00Z"


def test_an_ambiguous_zone_needs_the_users_own(save):
    path = save("Time (CST),t\n2026-03-17 22:00,1\n")
    assert rows(path, tz=ZoneInfo("Asia/Shanghai"))[0][0] == ONE
    with pytest.raises(QuadwatchError, match="CST; give a --timezone"):
        rows(path)
    with pytest.raises(QuadwatchError, match="with its sign"):
        rows(save("time_gmt_05,t\n2026-03-17 22:00,1\n"))


@pytest.mark.parametrize(
    ("content", "values", "unit"),
    [
        ("time,x\n<1>,1.2 kW\n<2>,940 W\0\n", [1.2, 0.94], "kW"),
        ("time,x\n<2>,20 °C\n<1>,50 °F\n", [10, 20], "°C"),
        ("time,x\n,[kWh]\n<1>,2\n<2>,500 Wh\n", [2, 0.5], "kWh"),
        ("time,x (W)\n<1>,1.5 kW\n<2>,3\n", [1500, 3], "W"),
        ("time,x,unit\n<1>,2,m3\n<2>,250,L\n", [2, 0.25], "m3"),
        ("time,device,attribute,value,UOM\n<1>,log,x,1,bar\n<2>,log,x,150,kPa\n", [1, 1.5], "bar"),
        ("UOM: kWh\ntime,x\n<1>,1\n<2>,2\n", [1, 2], "kWh"),
        ('time,x\n<1>,68.5 °F {ok}\n<2>,"0.0 °F {down,stale}"\n', [68.5], "°F"),
        ("time,x\n<1>,2 KiB\n<2>,1.5 MiB\n", [2, 1536], "KiB"),
        ("time,x\n<1>,2.5 s\n<2>,300 ms\n", [2.5, 0.3], "s"),
    ],
)
def test_a_series_is_kept_in_one_unit_which_its_first_row_claims(save, content, values, unit):
    first, *later = read([save(content)], UTC)
    assert [row.value for item in (first, *later) for row in item.rows] == values
    assert [(c.source, c.device, c.attribute, c.unit) for c in first.claims] == [
        ("message", "log", first.rows[0].attribute, unit)
    ]
    assert not any(item.claims for item in later)


def test_units_agree_across_files_and_another_quantity_is_another_series(save):
    files = save("time,device,x\n<1>,d,900 W\n", "a.csv"), save("time,device,x\n<2>,d,1 kW\n<2>,d,5 V\n", "b.csv")
    assert series(*files) == [("d", "x", 900), ("d", "x", 1000), ("d", "x (V)", 5)]


@pytest.mark.parametrize(
    "content",
    [
        "time,Status,t\n<1>,{overridden} @ 8,5\n<2>,{fault},0\n",
        "time,t,Quality\n<1>,5,Good\n<2>,0,BadNoCommunication\n",
        "time,RECORD,t\n<1>,7,5\n<2>,8,\n",
        "No.,time,t\n1,<1>,5\n2,<2>,\n",
        "Messung,time,t\n1,<1>,5\n2,<2>,\n",
        "Account Number,Date,Start Time,End Time,t\n77,2026-03-17,14:00,14:15,5\n",
    ],
)
def test_what_is_no_reading_is_left_out(save, content):
    assert rows(save(content)) == [(ONE, "log", "t", 5)]


def test_readings_that_look_like_bookkeeping_stay(save):
    content = "time,count,NO,mode\n<1>,1,30,heat\n<2>,2,12,cool\n"
    assert {row[:2] for row in series(save(content))} == {("log", "count"), ("log", "NO"), ("log", "mode")}


@pytest.mark.parametrize("heading", ["Meter No.", "MPAN", "Serial Number", "ahu", "unit"])
def test_a_column_that_tells_sensors_apart_names_the_device(save, heading):
    names = ["north", "cellar"] if heading.islower() else ["5550001", "5550002"]
    body = "".join(f"{1773756000 + 60 * n},{name},{n}\n" for name in names for n in range(300))
    assert {row[:2] for row in series(save(f"time,{heading},kWh\n{body}"))} == {(name, "kWh") for name in names}


def test_influx_tables_may_differ_in_their_columns_and_share_a_field(save):
    content = (
        ",result,table,_start,_stop,_time,_value,_field,_measurement,room\n,,0,<1>,<2>,<1>,20.125,value,air,a\n\n"
        "#datatype,string,long\n,result,table,_time,_measurement,_field,_value,probe,room\n"
        ",,1,<1>,water,value,8,7,a\n,,2,<2>,water,value,9,8,a\n"
    )
    assert series(save(content)) == [("a", "air.value", 20.125), ("a/7", "water.value", 8), ("a/8", "water.value", 9)]


def test_a_pivoted_influx_table_has_its_tags_in_the_annotation(save):
    content = "#group,false,false,false,true,true,false\n,result,table,_time,_measurement,ahu,co2\n,,0,<1>,air,3,600\n"
    assert series(save(content)) == [("3", "co2", 600)]


def workbook(path, **sheets):
    """An OpenDocument workbook, which is the shortest kind to write."""

    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        if isinstance(value, datetime):
            return f'<table:table-cell office:value-type="date" office:date-value="{value.isoformat()}"/>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    tables = "".join(
        f'<table:table table:name="{name}">'
        + "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in table)
        + "</table:table>"
        for name, table in sheets.items()
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:document-content>{tables}</office:document-content>")
    return path


def test_every_sheet_with_readings_is_read(tmp_path, caplog):
    table = [["Report"], ["time", "kW"], [datetime(2026, 3, 17, 14), 1.234], [datetime(2026, 3, 17, 14, 15), "0,5"]]
    path = workbook(tmp_path / "site.ods", Notes=[["Made by", "the logger"]], Empty=[], Hall=table, Lab=table[:3])
    assert series(path) == [("site/Hall", "kW", 1.234), ("site/Lab", "kW", 1.234), ("site/Hall", "kW", 0.5)]
    assert "sheet Notes" in caplog.text
    assert read_table(workbook(path, Hall=table)).columns[1] == [1.234, 0.5]
    with pytest.raises(QuadwatchError, match="sheet Notes"):
        rows(workbook(path, Notes=[["Made by", "the logger"]]))


def test_a_workbook_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(converted, "LARGEST_WORKBOOK", 100)
    with pytest.raises(QuadwatchError, match="save it as CSV"):
        rows(EXPORTS / "workbook.xlsx")


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_parquet_is_read_like_csv(tmp_path, monkeypatch, zone):
    table = {
        "time": pyarrow.array([1773756000 * 10**9, 1773756900 * 10**9], pyarrow.timestamp("ns", zone)),
        "room": pyarrow.array(["a;b", "a;b"]).dictionary_encode(),
        "kW": pyarrow.array([1.234, None], pyarrow.float32()),
        "on": [None, True],
        "nested": [[1], [2]],
    }
    pyarrow.parquet.write_table(pyarrow.table(table), path := tmp_path / "part-0")
    assert rows(path) == [(ONE, "a;b", "kW", 1.234), (TWO, "a;b", "on", True)]
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(QuadwatchError, match="cannot be read as Parquet"):
        rows(path)
    monkeypatch.setattr(converted, "find_spec", lambda _: None)
    with pytest.raises(QuadwatchError, match=r"quadwatch\[parquet\]"):
        rows(path)


def test_an_endless_line_costs_a_recording_that_line_and_stops_a_table(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_LINE", 1000)
    good, long = '{"tst":1790000000,"topic":"a/b","payload":"1"}\n', "x" * (3 << 20)
    (path := tmp_path / "log.gz").write_bytes(gzip.compress(f'{good * 3}{{"payload":"{long}"}}\n{good}'.encode(), 1))
    assert [isinstance(item, Rejection) for item in read([path], UTC)] == [False, False, False, True, False]
    path.write_bytes(gzip.compress(f"time,t\n1790000000,1\n1790000060,{long}\n".encode(), 1))
    with pytest.raises(QuadwatchError, match="line 3: a table's line may have"):
        rows(path)


def test_metasys_devices_are_their_paths_without_the_object():
    assert series(EXPORTS / "metasys.csv")[0] == ("ADS:NAE-1/FC-1.VAV-101", "ZN-T", 70.5)


def test_a_key_may_be_longer_than_its_table(save):
    key = "".join(f'"Point_{n}:","AHU{n}.SAT","","15 minutes"\n' for n in range(300))
    table = f"Time,{','.join(f'Point_{n}' for n in range(300))}\n<1>,{','.join(map(str, range(300)))}\n"
    assert series(save(key + table)) == [("log", f"AHU{n}.SAT", n) for n in range(300)]


@pytest.mark.parametrize(
    "headings",
    ["6:00,12:00,18:00,24:00", "6:00 AM,12:00 PM,6:00 PM,12:00 AM", "06:00:00,12:00:00,18:00:00,00:00:00",
     "HE6,HE12,HE18,HE24", "06:00-12:00,12:00-18:00,18:00-00:00,00:00-06:00"],
)  # fmt: skip
def test_a_day_in_a_row_keeps_its_meters_apart_and_leaves_out_the_total(save, headings):
    found = rows(save(f"Meter,Date,{headings},Total\n7,2026-03-17,1,2,,4,7\n8,2026-03-17,5,,,,5\n"))
    assert found == [
        ("2026-03-17T06:00:00Z", "7", "value", 1),
        ("2026-03-17T06:00:00Z", "8", "value", 5),
        ("2026-03-17T12:00:00Z", "7", "value", 2),
        ("2026-03-18T00:00:00Z", "7", "value", 4),
    ]


def test_a_loggers_limits_and_serial_number_are_no_series(save):
    header = "Fridge,Time,Celsius(°C),High Alarm,Low Alarm,Serial Number\n"
    one = "1,<1>,4.5,8.0,0.0,010023456\n2,<2>,5.5,8.0,0.0\n"
    assert series(save(header + one)) == [("log", "Celsius(°C)", 4.5), ("log", "Celsius(°C)", 5.5)]
    joined = series(save(header + one + header + one.replace("456", "457")))
    assert [row[0] for row in joined] == ["010023456", "010023457"] * 2


def test_a_column_of_real_alarms_stays(save):
    assert ("log", "High Alarm", 0) in series(save("time,t,High Alarm\n<1>,4.5,0\n<2>,4.6,0\n"))


def test_a_day_may_come_before_its_date(save):
    found = rows(save("6:00,12:00,18:00,24:00,Date\n1,,,,2026-03-17\n"))
    assert found == [("2026-03-17T06:00:00Z", "log", "value", 1)]


def test_a_key_is_matched_in_any_case_and_a_zones_name_after_any_space(save):
    content = "Point_1:,AHU1.SAT\nTime,POINT 1\n2026-03-17T07:00:00-07:00\xa0Los_Angeles,55\n"
    assert rows(save(content)) == [(ONE, "log", "AHU1.SAT", 55)]
