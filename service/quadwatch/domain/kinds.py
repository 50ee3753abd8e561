"""The fixed words that describe trouble."""

from enum import StrEnum, auto


class Category(StrEnum):
    SAFETY = auto()
    SECURITY = auto()
    EQUIPMENT = auto()
    SENSOR = auto()
    COMFORT = auto()
    ENERGY = auto()
    GATEWAY = auto()


class Kind(StrEnum):
    """Each has the category that it belongs to unless a finding names another."""

    category: Category

    def __new__(cls, word: str, category: Category = Category.SENSOR) -> "Kind":
        kind = str.__new__(cls, word)
        kind._value_, kind.category = word, category
        return kind

    UNUSUAL = "unusual"  # only in a cause: the next six are told apart as the evidence grows
    SPIKE = "spike"
    OFFSET = "offset"
    DRIFT = "drift"
    NOISE = "noise"
    STUCK = "stuck"
    ODD_HOUR = "odd_hour", Category.ENERGY
    COMBINATION = "combination", Category.EQUIPMENT
    LIMIT = "limit", Category.EQUIPMENT
    FAULT = "fault", Category.EQUIPMENT  # the points of one piece of equipment do not fit together
    RULE = "rule", Category.EQUIPMENT  # one that a user wrote
    SILENT = "silent"
    OUTAGE = "outage", Category.EQUIPMENT
    NEW_VALUE = "new_value", Category.EQUIPMENT
    INGEST_GAP = "ingest_gap", Category.GATEWAY
    GATEWAY_DOWN = "gateway_down", Category.GATEWAY
    TEST = "test", Category.GATEWAY
    CAPACITY = "capacity", Category.GATEWAY
    ALARM = "alarm", Category.SAFETY
    TOO_WARM = "too_warm", Category.COMFORT
    TOO_COLD = "too_cold", Category.COMFORT
    DAMP = "damp", Category.COMFORT
    BAD_AIR = "bad_air", Category.COMFORT
    STOPPED = "stopped", Category.EQUIPMENT
    RUNNING_ON = "running_on", Category.EQUIPMENT
    SET_POINT_MISSED = "set_point_missed", Category.COMFORT
    COMMAND_IGNORED = "command_ignored", Category.EQUIPMENT
    UNLIKE_PEERS = "unlike_peers", Category.COMFORT
    WASTE = "waste", Category.ENERGY
    BROKEN_SENSOR = "broken_sensor"
    MISSING = "missing"
    LOW_BATTERY = "low_battery"
    OFFLINE = "offline"
    REFUSED_LOGINS = "refused_logins", Category.SECURITY
    NEW_LOGIN = "new_login", Category.SECURITY
    ID_CLASH = "id_clash", Category.SECURITY
    RECONNECTING = "reconnecting", Category.SECURITY
    IDLE_CONNECTIONS = "idle_connections", Category.SECURITY
    TOPIC_SPRAY = "topic_spray", Category.SECURITY
    MALFORMED = "malformed", Category.SECURITY
    NEW_DEVICE = "new_device", Category.SECURITY
    FLOOD = "flood", Category.SECURITY
    OFF_SCHEDULE = "off_schedule", Category.SECURITY
    PAYLOAD_SIZE = "payload_size", Category.SECURITY
    NEW_COMMAND = "new_command", Category.SECURITY
    NEW_PRINCIPAL = "new_principal", Category.SECURITY
    FOREIGN_TOPIC = "foreign_topic", Category.SECURITY
    POISONING = "poisoning", Category.SECURITY


# The alarms that are dangers, by Home Assistant's device classes. `safety` is a call for help, and `cold` is frost.
DANGERS = ("smoke", "heat", "gas", "carbon_monoxide", "moisture", "cold", "safety")
TAMPER, PROBLEM = "tamper", "problem"  # the other alarms


class Ending(StrEnum):
    """Why a condition ended."""

    RECOVERED = "back to normal"
    NOT_AGAIN = "it has not happened again"
    ACCEPTED = "accepted as the new normal"
    FALSE_ALARM = "an operator judged it a false alarm"
    RETIRED = "an operator retired the device"
    RELEARNED = "an operator had the device learned afresh"
    GONE = "the device has been gone for 90 days"
    UNWATCHED = "the settings no longer watch for it"
    END_OF_REPLAY = "the recording ended"
    CONTINUED = "it goes on as another incident"
