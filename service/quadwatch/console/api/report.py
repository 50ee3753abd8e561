import time
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response

from quadwatch.console.access import Config, Db, Live
from quadwatch.console.parameters import Moment, span
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.times import DAY
from quadwatch.operations.reports.known import Known, copy_of
from quadwatch.runtime.queries import Queries

router = APIRouter(tags=["site"])
LONGEST_DAYS = 3660
# No script, and no request. Only the console's own page may frame it.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'self'"


@router.get("/report", response_class=Response)
def get_report(
    live: Live,
    db: Db,
    settings: Config,
    since: Moment = None,
    until: Moment = None,
    days: Annotated[int, Query(ge=1, le=LONGEST_DAYS, description="Before `until`, in place of `since`.")] = 7,
    building: str | None = None,
    format: Literal["json", "html"] = "json",
) -> Response:
    """What `quadwatch report` writes. Default: the last seven days."""
    from quadwatch.operations.reports import build, page  # the start need not wait for templates and drawing

    start, end = span(since, until, settings.tzinfo)
    now = time.time()
    end = now if end is None else min(end, now)
    start = end - days * DAY if start is None else start
    if start < 0 or not 0 < end - start <= LONGEST_DAYS * DAY:
        raise HTTPException(422, f"a report covers at most {LONGEST_DAYS} days, from 1970 to now")
    report = build.build_report(db, settings, start, end, building or None, _known(live))
    if format == "json":
        return Response(page.as_json(report), media_type="application/json")
    return Response(page.as_html(report), media_type="text/html", headers={"Content-Security-Policy": POLICY})


def _known(live: Queries) -> Known | None:
    """None while ingest is stuck or the disk is full. The folder's inventory then serves."""
    try:
        names = live.read(lambda pipeline: list(pipeline.site.devices))
        copies = live.read_each(names, lambda pipeline, name: copy_of(pipeline.site.devices, pipeline.inventory, name))
    except (TimeoutError, QuadwatchError):
        return None
    return Known.of_copies(copies)
