"""A Home Assistant template that makes a flag of one field, as `{{ 'ON' if value_json.state == 2 else 'OFF' }}`."""

import re

from quadwatch.domain.comparisons import OPPOSITES, comparison
from quadwatch.domain.rows import Value
from quadwatch.ingest.decoders.values import from_json, from_text

_CONSTANT = r"""'[^']*+'|"[^"]*+"|-?[\w.]++"""
_SHAPES = tuple(
    re.compile(shape)
    for shape in (
        rf"\{{\{{(?P<then>{_CONSTANT}) if (?P<test>.+) else (?P<otherwise>{_CONSTANT})\}}\}}",
        r"\{%if (?P<test>.+?)%\}(?P<then>[^{]*+)\{%else%\}(?P<otherwise>[^{]*+)\{%endif%\}",
        r"\{\{(?P<test>.+)\}\}",
    )
)
_PADDING = re.compile(r"(?<=\{[{%])-?\s*+|\s*+-?(?=[}%]\})")
_TEST = re.compile(
    rf"(?P<denied>not )?(?P<field>[^=!<>]+?)\s*+(?:(?P<sign>[=!]=|[<>]=?)\s*+(?P<constant>{_CONSTANT}))?"
)


def as_comparison(template: str, payload_on: object) -> tuple[str, str] | None:
    """The template that only picks the field, and the comparison by which that is on."""
    text = _PADDING.sub("", " ".join(template.split()))
    shape = next(filter(None, (each.fullmatch(text) for each in _SHAPES)), None)
    if not shape or not (test := _TEST.fullmatch(shape["test"].strip())):
        return None
    then, otherwise = (_value(shape.groupdict().get(*each)) for each in (("then", "true"), ("otherwise", "false")))
    on, sign, constant = from_json(payload_on), test["sign"] or "!=", _value(test["constant"] or "0")
    is_variable = isinstance(constant, str) and test["constant"][0] not in "'\""
    if (then == on) == (otherwise == on) or constant is None or is_variable:
        return None
    sign = sign if (then == on) != bool(test["denied"]) else OPPOSITES[sign]
    return f"{{{{ {test['field']} }}}}", comparison(sign, constant)


def _value(constant: str) -> Value | None:
    return from_text(constant.strip().strip("'\""))
