"""The columns of a profile's arrays."""

MAX_LEVELS = 6  # a channel with more values than this is no part of the state
COMMON = 0.05  # of the time
ABSENT = 255

# A channel has two signals: its distance from its mean, and from what its partners imply. Each has these fields.
SMOOTH, SLOW, SLOW_SQUARE, SQUARE, SMOOTH_SQUARE, PEAK, SMOOTH_PEAK = range(7)
SIGNAL_FIELDS = 7

AGE, COUNT, MEAN, DISTINCT, LEVEL = range(5)
RELATION = LEVEL + SIGNAL_FIELDS
VALUES = RELATION + SIGNAL_FIELDS
CHANNEL_FIELDS = VALUES + MAX_LEVELS

VISITS, OWED = range(2)  # of a state: how often it was seen, and how many more visits would make it normal
TALLY_FIELDS = 2

ROWS, STATES, NOVELTY, ODD_RUN = range(4)
TOTAL_FIELDS = 4
