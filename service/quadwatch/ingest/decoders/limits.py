"""How much one message may hold. docs/reference/payloads.md lists these; detectors/registry.py caps the series."""

LARGEST_PAYLOAD = 1 << 20
DEEPEST = 16
MAX_FIELDS = 10_000
LONGEST_TOPIC = 1_024
MAX_LEVELS = 32
LONGEST_NAME = 256
LONGEST_TEXT = 1_000  # a longer value is cut
SMALLEST_INT, LARGEST_INT = -(2**63), 2**64 - 1
LARGEST_FLOAT = 1e30  # beyond lie only error codes, such as the largest 32-bit float
