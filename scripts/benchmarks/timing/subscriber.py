"""What the gateway is compared with: subscriber.py PORT idle|trees TOPIC...

It prints a line when it is ready, and one for each thousand messages.
"""

import json
import sys
from collections import defaultdict

from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

port, kind, received = int(sys.argv[1]), sys.argv[2], 0


def count(*_):
    global received
    received += 1
    if received % 1_000 == 0:
        print(received, flush=True)


def score(_, __, message):
    readings, model = json.loads(message.payload), models[message.topic]
    model.score_one(readings)
    model.learn_one(readings)
    count()


if kind == "trees":
    from river.anomaly import HalfSpaceTrees

    limits = {"temperature": (0, 40), "humidity": (0, 100), "co2": (0, 2000)}
    models = defaultdict(lambda: HalfSpaceTrees(limits=limits, seed=0))
    for topic in sys.argv[3:]:  # the trees are built, and their first window is full, before the clock starts
        for _ in range(models[topic].window_size):
            models[topic].learn_one({"temperature": 21, "humidity": 45, "co2": 600})

client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
client.on_connect = lambda *_: client.subscribe("#", 1)
client.on_subscribe = lambda *_: print("ready", flush=True)
client.on_message = score if kind == "trees" else count
properties = Properties(PacketTypes.CONNECT)
properties.ReceiveMaximum = 2_000  # as the gateway asks
client.connect("127.0.0.1", port, properties=properties)
client.loop_forever()
