import pytest

from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.runtime.clock import Clock

START = 1_800_000_000.0


class Machine:
    def __init__(self, error=0.0, not_before=0.0):
        self.elapsed, self.error = 0.0, error
        self.clock = Clock(not_before, lambda: START + self.elapsed + self.error, lambda: self.elapsed)

    def run(self, seconds):
        """Gives the number of jumps. Between them the clock must never stand still or race."""
        jumps = 0
        for _ in range(int(seconds / 10)):
            before = self.clock.now()
            self.elapsed += 10
            jumped = self.clock.follow()
            assert jumped or 8.9 <= self.clock.now() - before <= 15
            jumps += jumped
        return jumps

    @property
    def ahead(self):
        return self.clock.now() - START - self.elapsed


def test_follows_small_corrections():
    machine = Machine()
    for machine.error in (2.0, -1.0):
        assert machine.run(MINUTE) == 0
        assert machine.ahead == pytest.approx(machine.error)


def test_runs_slow_until_a_clock_that_was_set_back_catches_up(caplog):
    machine = Machine()
    machine.error = -HOUR
    assert machine.run(11 * HOUR) == 0
    assert machine.ahead == pytest.approx(-HOUR)
    assert caplog.text.count("behind the activity log") == 1


@pytest.mark.parametrize(("error", "wait"), [(HOUR, MINUTE), (365 * DAY, HOUR)])
def test_follows_a_jump_forward_once_it_has_lasted(error, wait):
    machine = Machine()
    machine.error = error
    assert machine.run(wait - 10) == 0
    assert machine.run(MINUTE) == 1
    assert machine.ahead == pytest.approx(error)


@pytest.mark.parametrize("error", [365 * DAY, -365 * DAY])
def test_a_wrong_year_that_is_set_right_leaves_no_trace(error):
    machine = Machine()
    machine.error = error
    assert machine.run(5 * MINUTE) == 0
    machine.error = 0.0
    machine.run(5 * MINUTE)
    assert machine.ahead == pytest.approx(0)


def test_a_machine_that_starts_without_the_time_is_believed_as_soon_as_it_has_it():
    machine = Machine(error=-START, not_before=START - 7 * DAY)
    assert machine.run(MINUTE) == 0
    assert machine.clock.now() > START - 7 * DAY
    machine.error = 0.0
    assert machine.run(10) == 1
    assert machine.ahead == pytest.approx(0)
