"""Where brokers tell of themselves. These messages are not traffic, and the gateway works without them.

They are subscribed to at QoS 0, so that they take no room in the queue that waits for an absent gateway.
They count only on MQTT 5. NATS and RabbitMQ 3.10, which lack it, let any client publish there.
"""

SYSTEM = b"$SYS/"
MOSQUITTO_LOG = "$SYS/broker/log/#"
MOSQUITTO_COUNTERS = (
    "$SYS/broker/uptime",
    "$SYS/broker/clients/connected",
    "$SYS/broker/load/connections/1min",
    "$SYS/broker/load/sockets/1min",
    "$SYS/broker/publish/messages/dropped",
)
EMQX_CLIENTS = ("$SYS/brokers/+/clients/+/connected", "$SYS/brokers/+/clients/+/disconnected")
SYSTEM_FILTERS = (MOSQUITTO_LOG, *MOSQUITTO_COUNTERS, *EMQX_CLIENTS)
