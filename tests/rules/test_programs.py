"""The compiled loop gives what the manual says of each operator, also of unknown values and across its blocks."""

from itertools import product
from math import isnan, nan

import numpy as np
import pytest

from quadwatch.detect.rules.board import Board, Columns
from quadwatch.detect.rules.frames import Column, Frame
from quadwatch.detect.rules.programs import BLOCK, Programs
from quadwatch.rulebook.expressions import Parser

CASES = list(product((-2.0, 0.0, 0.5, 1.0, 3.0, nan), repeat=3))
STRICT = "a + b", "a - b", "a * b", "a / b", "min(a, b)", "max(a, b)", "abs(a) - b", "(not a) + b"
COMPARISONS = "a < b", "a <= b", "a == b", "a > b", "a >= b", "a != b"


def worked_out(text):
    raw = np.array(CASES).T.copy()
    columns = Column(np.zeros(raw.shape, np.int64), np.ones(raw.shape), np.zeros(raw.shape), raw, raw > 9)
    frame = Frame(None, Board(Columns()), Programs(["a", "b", "c"]), columns, 0.0, 0.0, None)
    assert len(CASES) > BLOCK
    return frame.each(Parser("abc", {}, 0.0).parse(text))


@pytest.mark.parametrize("text", STRICT + COMPARISONS)
def test_an_operator_is_python_s_but_unknown_where_an_operand_is(text):
    def wanted(a, b, _):
        return nan if isnan(a + b) or (text == "a / b" and not b) else float(eval(text, {"a": a, "b": b}))

    np.testing.assert_array_equal(worked_out(text), [wanted(*case) for case in CASES])


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("a and b", lambda a, b, _: 0 if 0 in (a, b) else nan if isnan(a + b) else 1),
        ("a or b", lambda a, b, _: 1 if any(each and not isnan(each) for each in (a, b)) else a + b),
        ("otherwise(a, b)", lambda a, b, _: b if isnan(a) else a),
        ("b if a else c", lambda a, b, c: nan if isnan(a) else b if a else c),
    ],
)
def test_some_operators_do_without_an_unknown_operand(text, wanted):
    np.testing.assert_array_equal(worked_out(text), [wanted(*case) for case in CASES])
