import time
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response

from quadwatch.console.access import Config, Db
from quadwatch.console.parameters import Moment, span
from quadwatch.domain.times import DAY

router = APIRouter(tags=["site"])
LONGEST_DAYS = 3660
# No script, and no request. Only the console's own page may frame it.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'self'"


@router.get("/report", response_class=Response)
def get_report(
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
    report = build.build_report(db, settings, start, end, building or None)
    if format == "json":
        return Response(page.as_json(report), media_type="application/json")
    return Response(page.as_html(report), media_type="text/html", headers={"Content-Security-Policy": POLICY})
