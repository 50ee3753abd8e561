"""A notification as HTML, Markdown or text. No name may act as markup, a mention or a link: anyone may choose one."""

import re
from html import escape

from quadwatch.domain.names import printable
from quadwatch.operations.notify.notifications import Line, Notification

LINK_TEXT = "Open in Quadwatch"
# Chat services find mentions and markup even in plain text, and each escapes differently. So the characters that
# they act on give way to ones that look alike.
_ACTIVE = re.compile(r"[<>@*`~|\[\]\\]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|(?<!\w)#|:(?=//)|(?<=\bwww)\.", re.I)
_ALIKE = dict(zip("<>@*`~|[]\\&_#:.", "‹›＠∗ˋ∼¦［］＼＆＿＃꞉․", strict=True))  # noqa: RUF001
_COLOURS = {"failure": "#b3261e", "warning": "#9a6700", "success": "#1a7f37", "info": "#57606a"}


def inert(text: str) -> str:
    return _ACTIVE.sub(lambda found: _ALIKE[found[0]], printable(text))


def as_text(notification: Notification, most: int) -> str:
    return _fitted([inert(line.text) for line in notification.lines], notification.link, "\n", most)


def as_markdown(notification: Notification, most: int) -> str:
    lines = [
        re.sub(r"^(?=[-+=\d\s])", "\N{WORD JOINER}", inert(line.text)) for line in notification.lines
    ]  # or a list begins
    return _fitted(lines, notification.link and f"[{LINK_TEXT}]({notification.link})", "\n\n", most)


def as_html(notification: Notification, chart: tuple[str, str] | None = None) -> str:
    """`chart` is an attached image's name and its caption."""
    style = f"font-size:18px;font-weight:600;color:{_COLOURS[notification.tone]}"
    parts = [f'<p style="{style}">{_escaped(notification.title)}</p>', *map(_paragraph, notification.lines)]
    if notification.link:  # spelled out, since the e-mail's plain part keeps only a link's text
        parts.append(f'<p><a href="{escape(notification.link)}">{escape(notification.link)}</a></p>')
    if chart:
        parts.append(
            f'<p><img src="cid:{chart[0]}" alt="Chart" style="max-width:100%"><br>Chart: {_escaped(chart[1])}</p>'
        )
    return f'<div style="font:16px/1.4 sans-serif;max-width:640px">{"".join(parts)}</div>'


def _paragraph(line: Line) -> str:
    link = f' <a href="{escape(line.link)}">Details</a>' if line.link else ""
    return f"<p>{_escaped(line.text)}{link}</p>"


def _escaped(text: str) -> str:
    return escape(inert(text))


def _fitted(lines: list[str], link: str | None, gap: str, most: int) -> str:
    """The last lines give way, so that the service's own limit does not cut off the link."""
    for kept in range(len(lines), -1, -1):
        left_out = [f"And {len(lines) - kept} more lines."] * (0 < kept < len(lines))
        if len(text := gap.join([*lines[:kept], *left_out, *filter(None, [link])])) <= most:
            break
    return text or gap.join(lines)[:most]
