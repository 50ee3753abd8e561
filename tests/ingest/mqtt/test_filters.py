from itertools import product

from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from quadwatch.domain.names import covers
from quadwatch.ingest.mqtt.filters import Filters, overlap

TOPICS = ["/".join(levels) for depth in range(1, 5) for levels in product("abc", repeat=depth)]
filters = st.builds(
    lambda levels, last: "/".join([*levels, last]),
    st.lists(st.sampled_from("ab+"), max_size=2),
    st.sampled_from("ab+#"),
)


def matched(topic_filter):
    return {topic for topic in TOPICS if topic_matches_sub(topic_filter, topic)}


@given(filters, filters)
def test_covering_and_overlapping_agree_with_the_topics_matched(one, other):
    assert {topic for topic in TOPICS if covers(one, topic)} == matched(one)
    assert overlap(one, other) == bool(matched(one) & matched(other))
    assert not covers(one, other) or matched(other) <= matched(one)


def test_covered_filters_are_left_out_and_earlier_ones_come_first():
    chosen = Filters(["c/#", "a/b", "a/#", "$SYS/x", "+/x"], earlier=["a/#", "a/b", "gone"])
    assert (chosen.current, chosen.removed) == (["a/#", "c/#", "$SYS/x", "+/x"], ["a/b", "gone"])
