"""Messages in the common formats other than flat JSON."""

import json
import math
import random
import struct
from datetime import UTC, datetime

from quadwatch.domain.times import DAY

INSTALLED = "2026-03-02T10:00:00"


def shapes(device: int, when: float, value: float) -> dict[str, tuple[str, bytes]]:
    """One message of each common shape besides flat JSON."""
    name, stamp = f"d{device}", f"{datetime.fromtimestamp(when, UTC):%Y-%m-%dT%H:%M:%S}"
    energy = {"TotalStartTime": INSTALLED, "Total": 71.5, "Today": 0.4, "Power": value, "Voltage": 230, "Current": 0.28}
    uplink = {
        "end_device_ids": {"device_id": name, "dev_eui": f"{device:016}"},
        "received_at": f"{stamp}.250000417Z",
        "uplink_message": {
            "frm_payload": "AQDWAikGAnM=",
            "rx_metadata": [{"gateway_ids": {"gateway_id": "roof"}, "rssi": -97, "snr": 6.5}],
            "decoded_payload": {"temperature": value, "humidity": 41, "co2": 627},
        },
    }
    zigbee = {"temperature": value, "humidity": 41.5, "battery": 90, "linkquality": 120, "state": "ON"}
    metrics = (b"\x12\x0c\x0a\x01%c\x69" % letter + struct.pack("<d", value) for letter in b"abc")
    return {
        "bare value": (f"campus/alder/{name}/temperature", f"{value:.2f}".encode()),
        "Tasmota": (f"tele/{name}/SENSOR", json.dumps({"Time": stamp, "ENERGY": energy}).encode()),
        "Zigbee2MQTT": (f"zigbee2mqtt/{name}", json.dumps(zigbee).encode()),
        "Sparkplug": (f"spBv1.0/g/NDATA/{name}", b"".join(metrics)),
        "LoRaWAN": (f"v3/air/devices/{name}/up", json.dumps(uplink).encode()),
    }


def mixed(device: int, when: float, rng: random.Random) -> tuple[str, bytes]:
    """Each format has an equal share of the devices."""
    each = list(shapes(device, when, round(21 + math.sin(2 * math.pi * when / DAY) + rng.gauss(0, 0.1), 2)).values())
    return each[device % len(each)]
