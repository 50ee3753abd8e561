"""Flags and words as the numbers that rules read."""

from functools import lru_cache

from quadwatch.domain.quantities import about

_ON = {"alarm", "alert", "active", "detected", "triggered", "wet", "yes", "fault", "error", "low"}
_ON |= {"running", "run", "open", "occupied", "present", "motion"}
_OFF = {"ok", "normal", "clear", "cleared", "inactive", "idle", "dry", "no", "none", "safe", "stopped", "stop"}
_OFF |= {"closed", "unoccupied", "vacant", "absent"}


@lru_cache(4_096)
def level(text: str, quantity: str | None) -> float | None:
    """None for a word that says neither on nor off."""
    word, own = text[:40].lower().replace("_", " ").replace("-", " "), about(quantity)
    return 1.0 if word in (own.on_words or _ON) else 0.0 if word in _OFF or word in own.off_words else None
