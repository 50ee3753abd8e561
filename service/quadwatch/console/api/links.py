from fastapi import APIRouter, HTTPException, Request

from quadwatch.console.access import FOR_VIEWERS, Config, User
from quadwatch.console.login import login_link
from quadwatch.console.sign_on import vouched_for
from quadwatch.domain.times import MINUTE

router = APIRouter(tags=["site"])
LINK_TIME = 10 * MINUTE


@router.post("/login-links", status_code=201, openapi_extra=FOR_VIEWERS)
def make_login_link(request: Request, settings: Config, user: User) -> dict[str, str]:
    """A link that logs a browser in as you. It works once, within ten minutes."""
    if vouched_for(request, settings.auth_proxy):
        raise HTTPException(403, "you log in through the proxy, and a link would outlast its word")
    url = settings.console_url or str(request.base_url).rstrip("/")
    return {"operator": user.name, "url": login_link(settings, url, user, LINK_TIME)}
