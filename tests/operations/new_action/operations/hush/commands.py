from quadwatch.domain.events import Command


class Hush(Command, tag="hush"):
    device: str
