"""One HTML file with the figures, and each method's curves and confusion matrix. It loads nothing from elsewhere."""

from collections.abc import Sequence
from html import escape

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from quadwatch.domain.arrays import Array
from quadwatch.evaluation.results import HEADINGS, Result

SIDE = 160
STYLE = """
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { max-width: 80rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; text-align: right; white-space: nowrap; border-bottom: 1px solid #8884 }
th:first-child { text-align: left }
section { display: flex; flex-wrap: wrap; gap: 1rem 2rem; align-items: center; break-inside: avoid }
h2 { flex-basis: 100%; margin: 2rem 0 0; font-size: 1.1rem }
svg { width: 240px; font-size: 10px; text-anchor: middle; fill: currentColor }
rect, line { fill: none; stroke: #888 }
line { stroke-dasharray: 3 }
polyline { fill: none; stroke: #2b7bd4; stroke-width: 2 }
circle { fill: #d9631e }
"""


def render(title: str, results: Sequence[Result]) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in HEADINGS.values())
    rows = "".join(
        f"<tr><th>{escape(name)}</th>{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>"
        for name, *cells in (result.cells() for result in results)
    )
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Methods on {escape(title)}</title><style>{STYLE}</style>
<h1>Methods on {escape(title)}</h1>
<p>The anomaly is the positive class.
On each curve, the dot is the method's own threshold and the dashed line is chance.</p>
<div style="overflow-x: auto"><table><tr>{head}</tr>{rows}</table></div>
{"".join(_section(result) for result in results if result.family != "baseline")}
</html>
"""


def _section(result: Result) -> str:
    figures, (is_anomaly, margins), charts = result.figures, result.labelled, ""
    if figures["auc"] is not None:
        false, caught, _ = roc_curve(is_anomaly, margins)
        precision, recall, _ = precision_recall_curve(is_anomaly, margins)
        share = float(is_anomaly.mean())
        charts = _chart(
            "ROC", "false alarms", "recall", false, caught, (figures["false_alarm_rate"], figures["recall"]), (0, 1)
        )
        # In steps: a straight line between two of these points cannot be reached.
        steps = np.repeat(recall, 2)[1:-1], np.repeat(precision[:-1], 2)
        charts += _chart(
            "Precision-recall", "recall", "precision", *steps, (figures["recall"], figures["precision"]), (share, share)
        )
    return f"""<section><h2>{escape(result.method)}</h2>{charts}
<table><caption>Confusion matrix</caption><tr><td></td><th>Alarm</th><th>No alarm</th></tr>
<tr><th>Anomaly</th><td>{figures["tp"]:,}</td><td>{figures["fn"]:,}</td></tr>
<tr><th>Normal</th><td>{figures["fp"]:,}</td><td>{figures["tn"]:,}</td></tr></table></section>"""


def _chart(
    title: str, across: str, up: str, x: Array, y: Array, dot: tuple[float, float], chance: tuple[float, float]
) -> str:
    points = (np.column_stack([x, 1 - y]) * SIDE).round()
    points = points[np.diff(points, axis=0, prepend=-1).any(axis=1)]
    return f"""<svg viewBox="-26 -20 {SIDE + 36} {SIDE + 42}" role="img" aria-label="{title} curve">
<text x="{SIDE / 2}" y="-8" font-weight="bold">{title}</text><rect width="{SIDE}" height="{SIDE}"/>
<line x1="0" y1="{SIDE * (1 - chance[0]):.1f}" x2="{SIDE}" y2="{SIDE * (1 - chance[1]):.1f}"/>
<polyline points="{" ".join(f"{a:.0f},{b:.0f}" for a, b in points)}"/>
<circle cx="{SIDE * dot[0]:.1f}" cy="{SIDE * (1 - dot[1]):.1f}" r="4"/>
<text x="-8" y="{SIDE + 13}">0</text><text x="{SIDE}" y="{SIDE + 13}">1</text><text x="-10" y="4">1</text>
<text x="{SIDE / 2}" y="{SIDE + 15}">{across}</text>
<text transform="translate(-9 {SIDE / 2}) rotate(-90)">{up}</text></svg>"""
