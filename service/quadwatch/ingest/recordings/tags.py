"""Finds the columns of a site's own that tell its sensors apart."""

from collections import Counter

from quadwatch.ingest.recordings.sheet import Sheet

NEARLY_ALL = 0.9


def telling_columns(sheet: Sheet, key: list[int], candidates: list[int]) -> list[int]:
    """`key` holds the time, the device and the attribute, which no two rows should share.

    Where most of the first rows have such a twin, the columns in which twins differ are part of the device's name.
    """
    first = {tuple(row[at] for at in key): row for row in reversed(sheet.sample)} if candidates else {}
    twinned, differing = set(), Counter[int]()
    for _, cells in sheet.rows() if first else ():
        row = first.get(place := tuple([cells[at] for at in key]))
        if row and (different := [at for at in candidates if row[at] != cells[at] and row[at] and cells[at]]):
            twinned.add(place)
            differing.update(different)
            if differing.total() > 100 * len(first):
                break
    if 2 * len(twinned) <= len(first):
        return []
    return [at for at in candidates if differing[at] >= NEARLY_ALL * len(twinned)]
