from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.domain.rows import Rejection, Row
from quadwatch.domain.times import iso
from quadwatch.ingest.decoders.values import from_json
from quadwatch.ingest.recordings import exports
from quadwatch.ingest.recordings.columns import Hints
from quadwatch.ingest.recordings.reader import read
from quadwatch.ingest.recordings.typed_columns import read_table
from support.payloads import RECEIVED, decoder

ZONE = ZoneInfo("Europe/Stockholm")
FIRST, SECOND = "2026-03-02T09:00:00Z", "2026-03-13T13:30:00Z"
CLEAN = "time,temp,kWh\n2026-03-02 10:00:00,-1.5,1234.5\n2026-03-13 14:30:00,21.25,\n"
ROWS = [(FIRST, "room", "temp", -1.5), (FIRST, "room", "kWh", 1234.5), (SECOND, "room", "temp", 21.25)]


@pytest.fixture
def save(tmp_path):
    def saved(content, name="room.csv"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


def rows(*paths, **hints):
    decode, found = decoder().decode, []
    for item in read(paths, ZONE, hints=Hints(**hints)):
        if isinstance(item, Rejection):
            found.append(item.detail)
        else:
            found += [(iso(r.timestamp), e.device, r.attribute, r.value) for e in decode(item) for r in e.rows]
    return found


def with_times(first, second):
    return CLEAN.replace("2026-03-02 10:00:00", first).replace("2026-03-13 14:30:00", second)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ",").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        "\ufeff" + CLEAN.replace("\n", "\r\n").replace("time,temp", " TIME , temp "),
        CLEAN.replace("\n", "\n,,\n\n"),
        "Room report, March\nExported,2026-03-14\n\n" + CLEAN,
        "# Site: Alder\n# Columns: " + CLEAN,
        CLEAN.replace("kWh\n", "kWh\n,°C,kWh\n"),
        CLEAN.replace("\n2026-03-13", "\ntime,temp,kWh\n2026-03-13"),
        CLEAN.replace("1234.5", '"1,234.5"').replace("-1.5", "\N{MINUS SIGN}1.5 °C").replace("25,", "25,N/A"),
        CLEAN.replace("1234.5", "1\N{NO-BREAK SPACE}234.5").replace("-1.5", "(1.5)").replace("25,", "25"),
        CLEAN.replace("21.25", "\uff12\uff11\uff0e\uff12\uff15") + "```\n",
        ",time,temp,kWh\n0,2026-03-13 14:30,21.25,\n1,2026-03-02 10:00,-1.5,1234.5\n",
        "Date,Time,temp,kWh\n02.03.2026,10:00,-1.5,1234.5\n13.03.2026,14:30,21.25,\n",
        CLEAN.replace("time", "Tidpunkt"),
        with_times("02/03/2026 10:00", "13/03/2026 14:30"),
        with_times("3/2/26 10:00 AM", "3/13/26 2:30 PM"),
        with_times("2.3.2026 10.00", "13.3.2026 14.30"),
        with_times("2 Mar 2026 10:00 CET", '"March 13, 2026 15:30 GMT+2"'),
        with_times("2026/03/02 10:00", "2026-03-13 21:30 +08:00"),
        with_times("1772442000", "1773408600000"),
        with_times("20260302100000", "46094.6041666667"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_rows(save, content):
    assert rows(save(content)) == ROWS


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Timestamp,Device,Attribute,Value\n{},lamp,on,ON\n", ("lamp", "on", True)),
        (
            "entity_id,state,last_changed\nsensor.hall,21.5,{0}\nsensor.hall,unavailable,{0}",
            ("sensor.hall", "state", 21.5),
        ),
        ("id,source,timestamp,property,value,unit\n7,bms,{0},co2,5,ppm\n7,bms,{0},t,,\n", ("7/bms", "co2", 5)),
        ("time,room,sensor,value\n{},101,co2,600\n", ("101", "co2", 600)),
        ("time,unit,note\n{},,;x\n", ("room", "note", ";x")),
        ("when,Wh\n{},1500000000\n", ("room", "Wh", 1500000000)),
        ("entity_id,state,last_changed\nsensor.boot,{0},{0}\n", ("sensor.boot", "state", FIRST)),
        ("time,meter,floor\n{},600,\n", ("room", "meter", 600)),
        ("time,room,device,co2\n{},1,probe,6\n", ("probe", "co2", 6)),
        ("time,room,device,co2\n{0},1,probe,6\n{0},2,probe,\n", ("1/probe", "co2", 6)),
        ("time,sensor,value\n{},co2,600\n", ("co2", "value", 600)),
        ("id,time,room,co2,password\n1,{},hall,600,hunter2\n", ("hall", "co2", 600)),
        ("time,address\n{},192.168.100.200\n", ("room", "address", "192.168.100.200")),
        ("1772442000\t0,92\n", ("room", "value", 0.92)),
        ('time,topic,payload\n{},tele/plug/SENSOR,"{{""W"":5}}"\n', ("plug", "W", 5)),
    ],
)
def test_headers_tell_the_columns(save, content, expected):
    assert rows(save(content.format(FIRST))) == [(FIRST, *expected)]


def test_flags_name_the_columns(save):
    path = save(f"a,b,c,d,e,f\n{SECOND},{FIRST},alder,7,co2,600\n")
    hints = {"time_column": ["B"], "device_column": ["c", "4"], "attribute_column": "e", "value_column": ["f"]}
    assert rows(path, **hints) == [(FIRST, "alder/7", "co2", 600)]
    assert rows(save(CLEAN), device="x", ignore_column=["TEMP"]) == [(FIRST, "x", "kWh", 1234.5)]
    with pytest.raises(UsageError, match="no column 'z'; it has a, b"):
        rows(save("a,b\n1,2\n"), time_column=["z"])


@pytest.mark.parametrize(
    ("content", "cause", "hints", "expected"),
    [
        ("time,t\n03/02/2026 10:00,1\n", "line 2: 03/02/2026 .*--date-order", {"date_order": "mdy"}, ("t", 1)),
        (f"time;t\n{FIRST};1,234\n", "line 2: 1,234 .*--decimal", {"decimal": ","}, ("t", 1.234)),
        (f"time;t\n{FIRST};1.234\n", "line 2: 1.234 .*--decimal", {"decimal": ","}, ("t", 1234)),
        (f"time,°C\n{FIRST},1\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, ("°C", 1)),
        ("day,t\n46083.41666667,1\n", "--time-column", {"time_column": ["day"]}, ("t", 1)),
        (f"time,t,t\n{FIRST},1,2\n", "--ignore-column", {"ignore_column": ["3"]}, ("t", 1)),
    ],
)
def test_what_is_ambiguous_names_the_flag_that_settles_it(save, content, cause, hints, expected):
    with pytest.raises(QuadwatchError, match=cause):
        rows(save(content))
    assert rows(save(content), **hints) == [(FIRST, "room", *expected)]


def test_a_late_row_settles_the_day_and_the_decimal_mark(save):
    content = "time;t\n" + "02/03/2026 10:00;1,234\n" * 500 + "13/03/2026 14:30;0,5\n"
    assert set(rows(save(content))) == {(FIRST, "room", "t", 1.234), (SECOND, "room", "t", 0.5)}


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("step", [1200, 3600])
def test_the_repeated_autumn_hour_keeps_its_order(save, direction, step):
    start = int(datetime.fromisoformat("2026-10-24T21:00:00Z").timestamp())
    times = range(start, start + 8 * 3600, step)
    lines = [f"{datetime.fromtimestamp(at, ZONE):%F %T},d,{name},{at}\n" for at in times for name in "ab"]
    found = rows(save("time,device,attribute,value\n" + "".join(lines[::direction])))
    assert sorted(found) == [(iso(at), "d", name, at) for at in times for name in "ab"]


def test_a_bad_row_is_named_and_loses_nothing_else(save):
    found = rows(save(CLEAN + "Total,20,1\n2026-03-14 10:00,1,5,2,5\n"))
    assert found[:3] == ROWS and [text[:6] for text in found[3:]] == ["line 4", "line 5"]


def test_files_of_one_name_are_different_devices(save):
    assert {row[1] for row in rows(save(CLEAN, "a/1.csv"), save(CLEAN, "b/1.csv"))} == {"a/1", "b/1"}


def test_a_whole_table_has_typed_columns(save):
    table = read_table(save("# Task: x\n;Time;x;Class\n0;250;1,5;normal\n1;500;;-1\n"))
    assert table.header == ["", "Time", "x", "Class"]
    assert table.columns == [[0, 1], [250, 500], [1.5, None], ["normal", -1]]
    assert (table.time_columns, table.index(" class")) == ([1], 3)


texts = st.text("=+-@'\",;#\n\t 015.,aé()", max_size=8) | st.sampled_from(["N/A", "1,234.5", "1 000", "007", "5-"])
names = texts.map(str.strip).filter(bool)
readings = (texts | st.booleans() | st.integers() | st.floats()).map(from_json).filter(lambda value: value is not None)


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.lists(st.tuples(names, names, readings, st.none() | names), min_size=1, max_size=5))
def test_an_export_reads_back_as_the_same_rows(save, form, cells):
    written = [
        Row(RECEIVED + 0.25, name, value, "command", who, who).scored(device) for device, name, value, who in cells
    ]
    content = exports.CSV_HEADER + exports.as_csv(written) if form == "csv" else exports.as_json_lines(written)
    found = [row.scored(item.topic) for item in read([save(content, f"log.{form}")], ZONE) for row in item.rows]
    assert exports.as_json_lines(found) == exports.as_json_lines(written)


@pytest.mark.parametrize("text", ["=1+1", "+SUM(A1)", "-2+3", "@cmd"])
def test_a_formula_stays_text_and_a_negative_number_a_number(text):
    line = exports.as_csv([Row(RECEIVED, text, text, "data", text).public(text) | {"number": -2.5}]).decode()
    assert line.count(f",'{text}") == 4 and line.endswith(",-2.5\r\n")
