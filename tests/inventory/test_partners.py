from quadwatch.domain.meanings import Claim, Place
from support.inventory import Bench

ROOM = "campus/alder/101"


def partner(bench, device, attribute, relation):
    found = bench.inventory.partner(device, attribute, relation)
    return found and found[1]


def test_points_of_one_device_are_paired():
    bench, names = (
        Bench(),
        "zn_t zn_htg_sp zn_clg_sp sat sat_sp sf_cmd sf_sts rf_cmd rf1_sts energy_1 power_1 power_2 htg_vlv",
    )
    bench.send("ahu", dict.fromkeys(names.split(), 1))
    wanted = {
        ("zn_t", "heating_set_point"): "zn_htg_sp",
        ("zn_t", "cooling_set_point"): "zn_clg_sp",
        ("zn_t", "set_point"): None,
        ("zn_t", "valve"): "htg_vlv",
        ("sat", "set_point"): "sat_sp",
        ("sf_sts", "command"): "sf_cmd",
        ("rf1_sts", "command"): None,
        ("energy_1", "power"): "power_1",
    }
    assert {key: partner(bench, "ahu", *key) for key in wanted} == wanted


def test_a_radiator_valve_knows_its_set_point():
    bench = Bench()
    bench.send("trv", {"local_temperature": 20, "current_heating_setpoint": 21, "position": 40})
    assert partner(bench, "trv", "local_temperature", "set_point") == "current_heating_setpoint"
    assert partner(bench, "trv", "local_temperature", "valve") == "position"


def test_a_partner_that_comes_or_goes_is_reported():
    bench, lights = Bench(), (f"{ROOM}/lights", "power")
    assert bench.send(f"{ROOM}/lights", {"power": 300}) == [lights]
    assert lights not in bench.send("campus/alder/102/presence", {"occupancy": True})
    assert lights in bench.send(f"{ROOM}/presence", {"occupancy": True})
    assert bench.inventory.partner(*lights, "occupancy") == (f"{ROOM}/presence", "occupancy")
    bench.inventory.forget(device := bench.registry.devices[f"{ROOM}/presence"])
    bench.registry.remove(device)
    assert bench.inventory.partner(*lights, "occupancy") is None
    assert bench.review() == [lights]


def test_the_outdoor_temperature_is_the_buildings_or_else_the_sites():
    bench, meter = Bench(), (f"{ROOM}/meter", "power")
    bench.send(meter[0], {"power": 300})
    assert meter in bench.send("campus/birch/roof/weather", {"temp_c": 3})
    assert bench.inventory.partner(*meter, "outdoor_temperature")[0] == "campus/birch/roof/weather"
    assert meter in bench.send("campus/alder/plant/ahu", {"oat_c": 3})
    assert bench.inventory.partner(*meter, "outdoor_temperature")[0] == "campus/alder/plant/ahu"


def test_titles_use_the_best_names_known():
    bench = Bench()
    assert bench.inventory.title(f"{ROOM}/climate") == "alder/101 climate"
    bench.claim(
        Claim("discovery", "n301", name="Seminar room air", room="Engineering 301"),
        Claim("discovery", "z/freezer", building="Chem", room="101"),
    )
    assert bench.inventory.title("n301") == "Seminar room air, Engineering 301"
    assert bench.inventory.title("z/freezer") == "Chem 101 freezer"
    assert bench.inventory.place(f"{ROOM}/climate", ROOM) == Place(None, "alder", "101")
