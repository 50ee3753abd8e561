"""The log finds a package's commands here. These two are in `domain`, since the pipeline acts on them."""

from quadwatch.domain.corrections import Correct, Merge

__all__ = ["Correct", "Merge"]
