from quadwatch.domain.titles import title_of
from quadwatch.settings import Settings
from support.troubles import trouble


def test_every_shipped_rules_title_has_a_past_tense():
    titles = {rule.written.title for rule in Settings().all_rules().values()} - {None, ""}
    past = {each: title_of(trouble("a/b", own_title=each), is_over=True) for each in titles}
    assert past["Heating valve passes"] == "Heating valve passed"
    assert [each for each in titles if past[each].startswith(each + " (")] == []
