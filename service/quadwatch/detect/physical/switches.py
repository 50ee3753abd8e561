"""On and off: alarms, flags of low batteries, and a status that ignores its command. None needs any history."""

from collections.abc import Iterator

from quadwatch.detect.contract import Result
from quadwatch.detect.physical.subject import Subject
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.rows import Value
from quadwatch.domain.times import MINUTE

HOLD = 5 * MINUTE
BITS = (0, 1, 100, 255)  # how devices write off and on
FOLLOWS_WITHIN = 20 * MINUTE
_ON_OR_OFF = ("occupancy", "running", "door", "window", "opening")
_BATTERY_FLAGS = ("low_flag", "ok_flag")
_FLAT = ("low", "very low", "critical", "empty", "replace")
_STATES = ("state", "status", "event", "action", "alarm", "condition", "value")  # elsewhere such a word may be a label
_ON = {"alarm", "alert", "active", "detected", "triggered", "wet", "yes", "fault", "error", "low", "heavy", "mild"}
_ON |= {"running", "run", "open", "occupied", "present", "motion"}
_OFF = {"ok", "normal", "clear", "cleared", "inactive", "idle", "dry", "no", "none", "safe", "stopped", "stop"}
_OFF |= {"closed", "unoccupied", "vacant", "absent"}


def is_switch(meaning: Meaning) -> bool:
    return meaning.part in _BATTERY_FLAGS or meaning.role in ("status", "command") or meaning.quantity in _ON_OR_OFF


def level(value: Value) -> float | None:
    """A flag or a word as 0 or 1, and a number as it is. None for a word that says neither."""
    if not isinstance(value, str):
        return float(value)
    word = _plain(value)
    return 1.0 if word in _ON else 0.0 if word in _OFF else None


def battery(subject: Subject, value: Value, now: float) -> Iterator[Result]:
    meaning = subject.meaning
    if meaning.part in _BATTERY_FLAGS:
        is_on = None if (on := level(value)) is None else bool(on) == (meaning.part == "low_flag")
    else:
        is_on = _plain(value) in _FLAT if isinstance(value, str) else None
    if is_on is None:
        return
    if (since := subject.spell("alarm", bool(is_on), now)) is None:
        yield from subject.well(Kind.LOW_BATTERY, value)
        return
    word = subject.say(value) if isinstance(value, str) else "on" if value else "off"
    seen = f"{subject.attribute} has been {word} since {subject.site.calendar.clock(since, now)}"
    yield from subject.finding(Kind.LOW_BATTERY, f" has a low battery: {seen}. Change it", value)


def follow_command(status: Subject, command: Subject, is_on: bool, is_wanted: bool, now: float) -> Iterator[Result]:
    """A fan that will not start is not mended by being told to stop."""
    numbers = status.notes.numbers
    if is_on == is_wanted and numbers.get("ignored", is_wanted) == is_wanted:
        numbers.pop("ignored", None)
        numbers["has run"] = max(float(is_on), numbers.get("has run", 0.0))
        yield from status.well(Kind.COMMAND_IGNORED, is_on)
    since = status.spell("differs", is_on != is_wanted, now)
    if since is not None and now - since >= FOLLOWS_WITHIN:
        numbers["ignored"] = float(is_wanted)
        text = f" {'does not run' if is_wanted else 'does not stop'}: {command.attribute} is "
        text += f"{'on' if is_wanted else 'off'} and {status.attribute} is not, {status.since(since, now)}. Check "
        text += "its breaker, belt and hand switch" if is_wanted else "whether it is switched to hand"
        has_stopped = is_wanted and numbers.get("has run") and status.meaning.part in ("fan", "pump")
        yield from status.finding(
            Kind.COMMAND_IGNORED, text, is_on, risk="high" if has_stopped else "medium", since=since
        )


def next_look(status: Subject, is_repeat: bool) -> float | None:
    """When a status will have differed for too long, if its device speaks only of changes and so will not say."""
    numbers = status.notes.numbers
    if is_repeat:
        numbers["repeats"] = 1.0
    return numbers["differs"] + FOLLOWS_WITHIN if "differs" in numbers and "repeats" not in numbers else None


def _plain(word: str) -> str:
    return word[:40].lower().replace("_", " ").replace("-", " ")
