"""A report in a few lines of plain text."""

from quadwatch.domain.names import printable
from quadwatch.operations.reports import words
from quadwatch.operations.reports.report import Report
from quadwatch.operations.reports.summary import SAVING_ASSUMES

WORST_NAMED = 3


def as_text(report: Report) -> str:
    lines = [words.title(report), words.headline(report)]
    if standing := len(report.to_mend()):
        lines.append(f"{words.count(standing, 'standing problem')} still to be mended.")
    if report.cost:
        lines.append(f"Estimated waste: {report.cost.phrase}.")
    if mended := sum(problem.is_mended for problem in report.standing):
        saved = f", which has saved {report.saved.phrase} so far. {SAVING_ASSUMES}" if report.saved else "."
        lines.append(f"{words.count(mended, 'problem')} mended{saved}")
    if changes := report.comparison:
        lines.append(
            f"With {changes.names[1]} in place of {changes.names[0]}, pages go from {changes.before.pages} to "
            f"{changes.after.pages} and tasks from {changes.before.tasks} to {changes.after.tasks}: "
            f"{len(changes.appear)} would appear, {len(changes.disappear)} would disappear."
        )
    for each in report.worst[:WORST_NAMED]:
        lines.append(f"- {'Page' if each.risk == 'high' else 'Task'}, {words.when(each.announced_at)}: {each.summary}")
    return "\n".join(map(printable, lines))
