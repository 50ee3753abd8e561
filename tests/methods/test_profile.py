import numpy as np
import pytest

from quadwatch.methods.profile import Profile, ProfileModel


def linked(count, seed=0):
    """Two readings that follow one cause, and one that does not."""
    rng = np.random.default_rng(seed)
    cause = np.sin(np.arange(count) / 5)
    return np.column_stack([cause, 100 - 30 * cause, np.zeros(count)]) + rng.normal(0, [0.05, 1.5, 1], (count, 3))


def scores(rows, training=1000):
    return ProfileModel().fit(rows[:training]).score(rows[training:])


def test_normal_rows_stay_below_the_limit():
    assert (scores(linked(5000)) > 1).mean() < 0.002


def test_a_broken_relation_is_caught_with_each_reading_in_range():
    rows = linked(1400)
    rows[1200:1300, 1] = 200 - rows[1200:1300, 1]
    assert (scores(rows)[200:300] > 1).mean() > 0.9


def test_a_shift_smaller_than_the_noise_limit_is_caught_once_it_lasts():
    rows = linked(1400)
    rows[1200:1300, 2] += 2.5
    assert (scores(rows)[215:300] > 1).mean() > 0.9


def test_a_wild_reading_neither_lingers_nor_blinds():
    rows = linked(1400)
    rows[1100, 2], rows[1300, 2] = 1e300, 8
    assert (np.flatnonzero(scores(rows) > 1) + 1000).tolist() == [1100, 1300]


def test_a_lasting_change_is_accepted_in_the_end():
    rows = linked(7000)
    rows[1500:, 2] += 6
    flagged = scores(rows) > 1
    assert flagged[510:1200].all()
    assert not flagged[-1000:].any()


def test_a_score_does_not_depend_on_later_rows_or_on_units():
    rows = linked(1400)
    assert np.array_equal(scores(rows)[:100], scores(rows[:1100]))
    assert scores(rows * [1e-3, 1e4, 1] + [0, 0, 1e6]) == pytest.approx(scores(rows), rel=1e-3)


@pytest.mark.parametrize("column", range(3))
def test_a_missing_reading_is_no_anomaly(column):
    rows = linked(2000)
    rows[1200:1700, column] = np.nan
    assert scores(rows).max() < 1


def test_a_new_state_is_an_anomaly_only_where_states_have_settled():
    cycle = np.eye(4)[np.arange(1200) % 4]
    cycle[1100:1150] = 1, 1, 0, 0
    assert (np.flatnonzero(scores(cycle) > 1) + 1000).tolist() == list(range(1100, 1150))
    assert scores(np.random.default_rng(0).integers(0, 2, (1200, 20)).astype(float)).max() < 1


def test_what_was_learned_follows_its_channel():
    rows, profile = linked(1100), Profile.empty(3, 8)
    for row in rows[:1000]:
        profile.see(row, 1000)
    moved = profile.rearranged(np.array([1, -1, 0]))
    judgement = moved.see(np.array([130.0, 5.0, 1.0]), 1000)
    assert judgement.relation > 1
    assert {judgement.channel, judgement.partner} == {0, 2}
