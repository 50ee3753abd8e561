"""`quadwatch demo` as a real process."""

import re

from support.processes import QUADWATCH, Process, wait_for


class Demo(Process):
    def __init__(self, folder, *arguments, env=None):
        self.log_path, self.temporary = folder / "demo.log", folder / "temporary"
        self.temporary.mkdir()
        self.command, self.env = (
            [*QUADWATCH, "demo", *map(str, arguments)],
            {"TMPDIR": str(self.temporary)} | (env or {}),
        )

    def start(self, until="mosquitto_sub"):
        self._spawn(self.command, self.env)
        wait_for(lambda: until in self.log() or self.process.poll() is not None, seconds=400, what="the demo")
        assert self.process.poll() is None, self.log()
        return self

    @property
    def link(self):
        return re.search(r"^Console +(\S+)", self.log(), re.MULTILINE)[1]

    @property
    def url(self):
        return re.search(r"^Metrics +(\S+)/metrics", self.log(), re.MULTILINE)[1]

    @property
    def broker_port(self):
        return int(re.search(r"mosquitto_sub .* -p (\d+)", self.log())[1])

    def alerts(self):
        return [line for line in self.log().splitlines() if line.startswith("ALERT")]
