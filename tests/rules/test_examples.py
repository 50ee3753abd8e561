import pytest

from quadwatch.backtest.examples import fires
from quadwatch.rulebook.files import shipped
from quadwatch.settings import Settings

CASES = [(rule, number) for rule in shipped().values() for number in range(len(rule.written.examples))]


@pytest.mark.parametrize("rule", shipped().values(), ids=shipped())
def test_a_shipped_rule_has_an_example_that_fires_and_one_that_does_not(rule):
    assert {example.fires for example in rule.written.examples} == {True, False}


@pytest.mark.parametrize(("rule", "number"), CASES, ids=[f"{rule.id}-{number}" for rule, number in CASES])
def test_example(rule, number):
    example = rule.written.examples[number]
    assert fires(rule, example, Settings()) == example.fires
