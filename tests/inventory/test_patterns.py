from hypothesis import given
from hypothesis import strategies as st

from quadwatch.domain.patterns import PatternIndex, name_pattern


@given(st.lists(st.text("abA/*?é", max_size=7), max_size=30), st.text("abA/é", max_size=9))
def test_the_index_finds_just_the_patterns_that_match(patterns, name):
    index = PatternIndex(patterns, lambda pattern, name: name_pattern(pattern).match(name))
    assert index.matching(name) == [at for at, each in enumerate(patterns) if name_pattern(each).match(name)]
