"""A Home Assistant template that makes a flag of one field, as `{{ 'ON' if value_json.state == 2 else 'OFF' }}`."""

import re

from quadwatch.domain.rows import Value
from quadwatch.ingest.decoders.values import from_json, from_text

_CONSTANT = r"""'[^']*+'|"[^"]*+"|[\w.]++"""
_SHAPES = tuple(
    re.compile(shape)
    for shape in (
        rf"\{{\{{(?P<then>{_CONSTANT}) if (?P<test>.+) else (?P<otherwise>{_CONSTANT})\}}\}}",
        r"\{%if (?P<test>.+?)%\}(?P<then>[^{]*+)\{%else%\}(?P<otherwise>[^{]*+)\{%endif%\}",
        r"\{\{(?P<test>.+)\}\}",
    )
)
_PADDING = re.compile(r"(?<=\{[{%])-?\s*+|\s*+-?(?=[}%]\})")
_TEST = re.compile(rf"(?P<denied>not )?(?P<field>[^=!<>]+?)\s*+(?:(?P<sign>==|!=|>)\s*+(?P<constant>{_CONSTANT}))?")


def as_codes(template: str, payload_on: object) -> tuple[str, Value | None, Value | None] | None:
    """The template that only picks the field, and the field's readings that mean on and off."""
    text = _PADDING.sub("", " ".join(template.split()))
    shape = next(filter(None, (each.fullmatch(text) for each in _SHAPES)), None)
    if not shape or not (test := _TEST.fullmatch(shape["test"].strip())):
        return None
    then, otherwise = (_value(shape.groupdict().get(*each)) for each in (("then", "true"), ("otherwise", "false")))
    on, constant = from_json(payload_on), _value(test["constant"] or "0")
    if (then == on) == (otherwise == on) or constant is None or (test["sign"] == ">" and constant != 0):
        return None
    picks = f"{{{{ {test['field']} }}}}"
    if (then == on) ^ bool(test["denied"]) ^ (test["sign"] != "=="):
        return picks, constant, None
    return picks, (not constant) if constant in (0, 1) else None, constant


def _value(constant: str) -> Value | None:
    return from_text(constant.strip().strip("'\""))
