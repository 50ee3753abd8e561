from fastapi import APIRouter, Request

from quadwatch.console.access import Config, Operator
from quadwatch.console.login import login_link
from quadwatch.domain.times import MINUTE

router = APIRouter(tags=["site"])
LINK_TIME = 10 * MINUTE


@router.post("/login-links", status_code=201)
def make_login_link(request: Request, settings: Config, operator: Operator) -> dict[str, str]:
    """A link that logs a browser in as you. It works once, within ten minutes."""
    url = settings.console_url or str(request.base_url).rstrip("/")
    return {"operator": operator, "url": login_link(settings, url, operator, LINK_TIME)}
