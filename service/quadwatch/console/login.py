"""Browser sessions: begun with a token or a link, kept in a cookie that scripts cannot read."""

import time
from contextlib import closing
from typing import Annotated

from fastapi import APIRouter, Body, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from quadwatch.console.access import (
    Config,
    Db,
    cookie_name,
    require_own_page,
    session_holder,
)
from quadwatch.domain.accounts import Account
from quadwatch.domain.times import DAY
from quadwatch.settings import Settings
from quadwatch.store import credentials

SESSION_TIME = 30 * DAY  # no one should hunt for a token at 3 a.m.
router = APIRouter(include_in_schema=False)


def login_link(settings: Settings, url: str, account: Account, lifetime: float = DAY) -> str:
    """A link that logs one browser in, once. `url` is what `serving` yields. Any thread may call it."""
    return f"{url}/login?key={_issue(settings, 'link', account, lifetime)}"


@router.get("/login")
def follow_link(request: Request, settings: Config, db: Db, key: str = "") -> Response:
    if account := credentials.holder(db, "link", key, time.time()):
        with closing(credentials.open_beside_gateway(settings.data_dir)) as writer:
            is_first = credentials.discard(writer, key)  # of two that came at once
        if is_first:
            return _begin(request, RedirectResponse("./", 303), settings, account)
    return RedirectResponse("./?expired" if key and not session_holder(request, db) else "./", 303)


@router.post("/login", dependencies=[Depends(require_own_page)])
def log_in(
    request: Request, settings: Config, db: Db, token: Annotated[str, Body(embed=True, max_length=500)]
) -> Response:
    if account := credentials.holder(db, "token", token.strip(), time.time()):
        return _begin(request, Response(status_code=204), settings, account)
    raise HTTPException(401, "That token is not valid here. It may have been replaced or revoked.")


@router.post("/logout", dependencies=[Depends(require_own_page)])
def log_out(request: Request, settings: Config, db: Db) -> Response:
    secret = request.cookies.get(cookie_name(request), "")
    if account := credentials.holder(db, "session", secret, time.time()):
        with closing(credentials.open_beside_gateway(settings.data_dir)) as writer:
            credentials.discard(writer, secret)
            credentials.discard_links(writer, account.name)
    response = Response(status_code=204)
    response.delete_cookie(cookie_name(request))
    return response


def _begin(request: Request, response: Response, settings: Settings, account: Account) -> Response:
    """A browser has one session, so that logging out leaves none behind."""
    with closing(credentials.open_beside_gateway(settings.data_dir)) as writer:
        credentials.discard(writer, request.cookies.get(cookie_name(request), ""))
    # Lax, not Strict: the link in a notification must open the incident.
    response.set_cookie(
        cookie_name(request),
        _issue(settings, "session", account, SESSION_TIME),
        int(SESSION_TIME),
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="lax",
    )
    return response


def _issue(settings: Settings, kind: credentials.Kind, account: Account, lifetime: float) -> str:
    with closing(credentials.open_beside_gateway(settings.data_dir)) as db:
        return credentials.issue(db, kind, account, time.time(), lifetime)
