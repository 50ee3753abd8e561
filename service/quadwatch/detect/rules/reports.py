"""What a rule says when it is true, in each series' own unit."""

import numpy as np

from quadwatch.detect.rules.board import NOWHERE
from quadwatch.detect.rules.evaluator import Report
from quadwatch.detect.rules.frames import Frame
from quadwatch.domain.findings import Evidence, Use, Waste
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.names import parent
from quadwatch.domain.quantities import about
from quadwatch.domain.rows import Value
from quadwatch.domain.times import HOUR, duration
from quadwatch.domain.wording import amount
from quadwatch.rulebook.expressions import Node, Scale, scale_of
from quadwatch.rulebook.rule import Piece, Rule

EVIDENCE_FROM = "physical"
DIGITS = 9  # more would show the noise of a conversion
METERED: dict[Use, tuple[str, ...]] = {
    "heating": ("heating", "hot_water"),
    "cooling": ("cooling", "chilled_water"),
}  # by part


def readings_of(rule: Rule, frame: Frame) -> list[Value | None]:
    """What the evidence quotes."""
    if rule.observed:
        return [_rounded(each) for each in _in_own_unit(frame, rule.observed, scale_of(rule.observed))]
    return _as_sent(frame, rule.subject)


def reports(rule: Rule, frame: Frame) -> list[Report]:
    written, board, count = rule.written, frame.board, len(frame.subjects)

    def numbers(node: Node | None, scale: Scale | None = None) -> list[float | None]:
        return _in_own_unit(frame, node, scale) if node else [None] * count

    names = {name: [board.names[slot] for slot in column.slots.tolist()] for name, column in frame.inputs.items()}
    meanings = {
        name: [board.classes[at].meaning for at in board.class_ids[column.slots].tolist()]
        for name, column in frame.inputs.items()
    }
    seen = {name: readings_of(rule, frame) if name == rule.subject else _as_sent(frame, name) for name in frame.inputs}
    lows, highs = (numbers(bound, Scale(rule.subject)) for bound in rule.band)
    excesses, began = numbers(rule.excess if written.step else None), numbers(rule.began)
    wastes = {use: numbers(node) for use, node in rule.wastes.items()}
    fillings = [_fillings(piece, frame, names, meanings) for piece in rule.sentence]
    # A sentence that begins in lower case goes on from the device's name.
    lead, times = " " if rule.sentence[0].text[:1].islower() else ": ", np.broadcast_to(frame.now, count).tolist()
    ending = "".join(f". {text}" for text in filter(None, [written.advice.strip().removesuffix(".")])) + "."
    found = []
    for n in range(count):
        pieces = [(each.text + filling[n], each.late) for each, filling in zip(rule.sentence, fillings, strict=True)]
        pieces[-1] = pieces[-1] if pieces[-1][1] else (pieces[-1][0].removesuffix("."), "")
        evidence = tuple(
            Evidence(
                EVIDENCE_FROM,
                series[0],
                series[1],
                seen[name][n],
                lows[n] if name == rule.subject else None,
                highs[n] if name == rule.subject else None,
                "",
                meanings[name][n].quantity,
                meanings[name][n].unit,
            )
            for name in frame.inputs
            if (series := names[name][n])
        )
        device, attribute = names[rule.subject][n] or ("", "")
        zone, trouble = frame.site.devices[device].zone, written.kind if rule.is_shipped else rule.id
        hours = began[n]
        report = Report(
            sentence=((lead, ""), *pieces, (ending, "")),
            evidence=evidence,
            groups=(f"{trouble} {zone}", f"{trouble} {parent(zone)} {attribute}"),
            severity=(excesses[n] or 0.0) / (written.step or 1.0),
            waste=_waste(
                rule, {use: each[n] for use, each in wastes.items()}, {name: each[n] for name, each in meanings.items()}
            ),
            since=None if hours is None else times[n] - hours * HOUR,
            title=rule.title if written.kind is Kind.RULE else written.title,
            suspects=written.suspects,
            spreads=written.spreads,
        )
        found.append(report)
    return found


def _waste(rule: Rule, amounts: dict[Use | None, float | None], meanings: dict[str, Meaning]) -> Waste | None:
    factor, subject = 1.0, meanings[rule.subject]
    if (name := rule.written.waste_grows_with) and not any(each.converts for each in rule.inputs[name].choices):
        factor, _ = about(meanings[name].quantity).conversion(meanings[name].unit) or (0.0, 0.0)
    metered: Use = next(
        (use for use, words in METERED.items() if (subject.part or "").startswith(words)), "electricity"
    )
    uses = {use or metered: size for use, each in amounts.items() if (size := round(factor * (each or 0.0), 1)) > 0}
    if not uses:
        return None
    unit = "L" if "water" in uses else "kWh"
    return Waste(round(sum(uses.values()), 1), unit, tuple(uses.items()), rule.written.waste_assumes)


def _fillings(
    piece: Piece, frame: Frame, names: dict[str, list[tuple[str, str] | None]], meanings: dict[str, list[Meaning]]
) -> list[str]:
    if piece.name_of:
        return [series[1] if series else piece.name_of for series in names[piece.name_of]]
    if piece.value is None:
        return [""] * len(frame.subjects)
    is_reading = piece.value.op == "input" and not piece.style
    values = (
        _as_sent(frame, piece.value.name)
        if is_reading
        else map(_rounded, _in_own_unit(frame, piece.value, piece.scale))
    )
    units = [each.unit for each in meanings[piece.scale.input]] if piece.scale else [None] * len(frame.subjects)
    return [_shown(value, unit, piece.style) for value, unit in zip(values, units, strict=True)]


def _shown(value: Value | None, unit: str | None, style: str) -> str:
    if value is None or isinstance(value, bool | str):
        return "unknown" if value is None else "on" if value else "off"
    if style == "hours":
        return duration(value * HOUR)
    return f"{value:,.0f}" if style and abs(value) >= 100 else amount(value, None if unit == "fraction" else unit)


def _as_sent(frame: Frame, name: str) -> list[Value | None]:
    column = frame.inputs[name]
    pairs = zip(column.raw.tolist(), (column.slots < NOWHERE).tolist(), strict=True)
    return [None if value != value else bool(value) if is_flag else value for value, is_flag in pairs]


def _in_own_unit(frame: Frame, node: Node, scale: Scale | None) -> list[float | None]:
    values = frame.each(node)
    if scale:
        column = frame.inputs[scale.input]
        values = (values - column.offset * (not scale.is_difference)) / column.factor
    return [float(f"{value:.{DIGITS}g}") if np.isfinite(value) else None for value in values.tolist()]


def _rounded(value: float | None) -> float | None:
    return value and round(value, 1 if abs(value) >= 1 else 3)
