"""Equipment is judged as a whole: one cause is one incident, until it is mended."""

from support.sensors import alerts, day_of, hour_of, is_working, pages, sensor, steady_alerts, told, wavy

CHILLER, AHU, BOX = "bas/plant/CH-1", "bas/chem/AHU-1", "bas/chem/VAV-101"


def test_a_chiller_s_trip_is_one_page_that_lists_what_it_starves():
    def is_down(day):
        return 1.4 < day < 1.8

    def chiller(day):
        return {
            "CH-C": 1,
            "CH-S": int(not is_down(day)),
            "CHWS-T_c": wavy(6 + 12 * is_down(day), 0.2, day),
            "CHWS-SP_c": 6,
        }

    def air_handler(day):
        supply, valve = (24, 100) if is_down(day) else (13, 60)
        return {"DA-T_c": wavy(supply, 0.2, day), "DAT-SP_c": 13, "CLG-O": valve, "SF-S": 1}

    revisions = steady_alerts(sensor(CHILLER, 3, chiller), sensor(AHU, 3, air_handler), restarts=2)
    assert told(revisions) == [("high", "stopped")] and day_of(pages(revisions)[0].updated_at) < 1.45
    last = revisions[-1].alert()
    assert (last["suspects"][0], last["affected"]) == ({"device": CHILLER, "part": "chiller"}, [AHU])
    assert last["status"] == "resolved" and day_of(revisions[-1].updated_at) < 1.9


def test_a_valve_that_passes_is_one_incident_through_nights_and_a_weekend_with_its_waste():
    def air_handler(day):
        runs, gain = is_working(day), 9 if day < 8 else 1
        air = {"MA-T_c": wavy(14, 0.2, day), "DA-T_c": wavy(14 + gain, 0.2, day), "SA-F_m3h": 9000 * runs}
        return air | {"HTG-O": 0, "SF-S": int(runs)}

    revisions = alerts(sensor(AHU, 11, air_handler, 900))
    assert told(revisions) == [("medium", "fault")] and revisions[0].title == "Heating valve passes"
    assert revisions[-1].status == "resolved" and 8 < day_of(revisions[-1].ends_at) < 9
    assert 130 < revisions[-1].conditions[0].waste.per_day < 170  # 24 kW, for 45 hours of the week


def test_an_idle_duct_is_no_room():
    def air_handler(day):
        runs = 6 <= hour_of(day) < 19
        return {
            "RA-T_c": wavy(22 if runs or 19 <= hour_of(day) < 20.5 else 4, 0.2, day),
            "DA-T_c": wavy(16, 0.2, day),
            "SF-S": int(runs),
        }

    assert alerts([each for each in sensor(AHU, 3, air_handler) if day_of(each.received) > 0.3]) == []


def test_a_duct_s_pressure_outvotes_a_lost_status():
    def air_handler(day):
        return {"SF-C": 1, "SF-S": int(day < 1), "DA-P": wavy(250, 4, day)}

    revisions = alerts(sensor(AHU, 2, air_handler))
    assert told(revisions) == [("medium", "fault")] and revisions[0].suspects[0].part == "sensor"


def test_a_point_that_joins_an_idle_unit_is_idle_too():
    def air_handler(day):
        late = {"RA-T_c": wavy(4, 0.2, day)} if day > 0.5 else {}
        return {"DA-T_c": wavy(16, 0.2, day), "SF-S": 0} | late

    assert alerts(sensor(AHU, 1.5, air_handler)) == []
