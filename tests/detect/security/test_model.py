from quadwatch.detect.security import model
from quadwatch.detect.security.watches import Watches
from quadwatch.domain.kinds import Kind


def used(node):
    return {node[0]} | used(node[2]) | used(node[3]) if isinstance(node, list) else set()


def test_the_shipped_model_reads_only_measures_that_exist_and_sees_nothing_in_calm():
    calm, shipped = Watches().measures(1e9, 12.0, Kind.MALFORMED, None), model.shipped()
    assert {name for trees in shipped.classes for tree in trees for name in used(tree)} <= set(calm)
    assert len(shipped.classes) == len(model.ATTACKS) + 1 and max(shipped.chances(calm).values()) < 0.75


def test_a_missing_model_is_said_and_survived(monkeypatch, caplog):
    monkeypatch.setattr(model, "FILE", "gone.json")
    assert model.shipped.__wrapped__() is None and "plain rules" in caplog.text
