"""What Shelly's attributes always mean. A temperature that is not a sensor's own is that of the electronics."""

from quadwatch.domain.meanings import Meaning
from quadwatch.ingest.decoders.descriptions import FixedMeanings

GEN1 = FixedMeanings(
    {
        "^temperature": Meaning("temperature", "°C", "device"),
        "^temperature_f": Meaning("temperature", "°F", "device"),
        r"sensor\.temperature": Meaning("temperature"),  # in the unit that the device is set to
        r"ext_temperature\.\d": Meaning("temperature", "°C"),
        r"ext_temperature_f\.\d": Meaning("temperature", "°F"),
        r"sensor\.humidity|ext_humidity\.\d": Meaning("humidity", "%"),
        r"sensor\.battery": Meaning("battery", "%"),
        r"sensor\.lux": Meaning("illuminance", "lx"),
        r"emeter\.\d\.total(?:_returned)?": Meaning("energy", "Wh"),
        "energy|returned_energy": Meaning("energy", "Wmin"),
        "power": Meaning("power", "W"),
        "reactive_power": Meaning("reactive_power", "var"),
        "voltage": Meaning("voltage", "V"),
        r"emeter\.\d\.current": Meaning("current", "A"),
        "pf": Meaning("power_factor"),
        r"roller\.\d\.pos": Meaning("position", "%"),
    }
)
_PHASE = "(?:[abcn]_|total_)?"
GEN2 = FixedMeanings(
    {
        r"temperature:\d+\.tC": Meaning("temperature", "°C"),
        r"temperature:\d+\.tF": Meaning("temperature", "°F"),
        r"temperature\.tC": Meaning("temperature", "°C", "device"),
        r"temperature\.tF": Meaning("temperature", "°F", "device"),
        r"humidity:\d+\.rh": Meaning("humidity", "%"),
        r"illuminance:\d+\.lux": Meaning("illuminance", "lx"),
        r"battery\.percent": Meaning("battery", "%"),
        r"battery\.V": Meaning("voltage", "V", "device"),
        r"aenergy\.total|ret_aenergy\.total|(?:[abc]_)?total_act(?:_ret)?(?:_energy)?": Meaning("energy", "Wh"),
        r"(?:ret_)?aenergy\.by_minute\.\d": Meaning("energy", "mWh"),
        f"apower|{_PHASE}act_power": Meaning("power", "W"),
        f"{_PHASE}aprt_power": Meaning("apparent_power", "VA"),
        f"{_PHASE}voltage": Meaning("voltage", "V"),
        f"{_PHASE}current": Meaning("current", "A"),
        f"{_PHASE}freq": Meaning("frequency", "Hz"),
        f"{_PHASE}pf": Meaning("power_factor"),
        "current_pos": Meaning("position", "%"),
        "rssi": Meaning("signal_strength", "dBm"),
    }
)
