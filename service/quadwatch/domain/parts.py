"""What every stateful part of the pipeline has in common."""

from collections.abc import Callable
from typing import ClassVar, Generic, TypeVar, cast

from msgspec import msgpack

State = TypeVar("State")


class Part(Generic[State]):
    """Keeps all that it has learned in `state`, as plain data, so that a checkpoint can hold it."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when old state no longer fits, and convert that in `upgraded`
    state_type: ClassVar[object]
    state: State

    def __init__(self) -> None:
        self.state = cast(Callable[[], State], self.state_type)()

    def dump(self) -> bytes:
        return msgpack.encode(self.state)

    def upgraded(self, version: int, data: bytes) -> bytes:
        raise ValueError(f"its part {self.name!r} has changed")

    def load(self, data: bytes) -> None:
        self.state = cast(State, msgpack.decode(data, type=self.state_type))
