"""The log finds a package's commands here. These are in `domain`, since the pipeline acts on them."""

from quadwatch.domain.corrections import Answer, Correct, Merge

__all__ = ["Answer", "Correct", "Merge"]
