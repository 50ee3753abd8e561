"""How much one message may hold. inventory/registry.py caps the series."""

LARGEST_PAYLOAD = 1 << 20
LARGEST_DOCUMENT = 8 << 20  # of discovery: Zigbee2MQTT describes its whole network in one message
MAX_DESCRIPTIONS = 20_000
LONGEST_LABEL = 100  # a longer name in a claim is cut
DEEPEST = 16
MAX_FIELDS = 10_000
LONGEST_TOPIC = 1_024
MAX_LEVELS = 32
LONGEST_NAME = 256
LONGEST_TEXT = 1_000  # a longer value is cut
SMALLEST_INT, LARGEST_INT = -(2**63), 2**64 - 1
LARGEST_FLOAT = 1e30  # beyond lie only error codes, such as the largest 32-bit float
