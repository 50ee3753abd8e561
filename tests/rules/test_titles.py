from quadwatch.domain.titles import title_of
from quadwatch.settings import Settings
from support.sensors import fed, fresh, sensor
from support.troubles import trouble


def test_every_shipped_rules_title_has_a_past_tense():
    titles = {rule.written.title for rule in Settings().all_rules().values()} - {None, ""}
    past = {each: title_of(trouble("a/b", own_title=each), is_over=True) for each in titles}
    assert past["Heating valve passes"] == "Heating valve passed"
    assert [each for each in titles if past[each].startswith(each + " (")] == []


def test_the_title_follows_the_sentence_when_a_lesser_rule_takes_over():
    def fan(day):
        return {"fan_cmd": int(day < 0.2), "fan_status": int(not 0.1 < day < 0.2)}

    pipeline = fresh()
    fed(pipeline, sensor("campus/elm/roof/AHU-1", 0.18, fan))
    assert [each.title for each in pipeline.tracker.conditions()] == ["Fan has stopped"]
    fed(pipeline, list(sensor("campus/elm/roof/AHU-1", 0.25, fan))[26:])
    (condition,) = pipeline.tracker.conditions()
    assert (condition.title, "does not stop" in condition.summary) == ("Plant does not stop", True)


def test_a_damp_room_is_not_called_a_hot_server_room():
    rules = Settings().all_rules()
    assert (rules["server_room_hot"].written.title, rules["room_damp"].written.title) == ("Server room is too hot", "")
