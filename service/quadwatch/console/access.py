"""What a route may ask for: a part of the gateway, a database to read, and who is logged in."""

import time
from collections.abc import Iterator
from contextlib import closing
from hmac import compare_digest
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from quadwatch.console.local import USER_HEADER
from quadwatch.console.sign_on import vouched_for
from quadwatch.domain.accounts import AccessRole, Account
from quadwatch.ingest.mqtt.connection import Connection
from quadwatch.metrics import Metrics
from quadwatch.operations.blocking.blocker import Blocker
from quadwatch.operations.notify.notifier import Notifier
from quadwatch.runtime.configuration import Configuration
from quadwatch.runtime.control import Control
from quadwatch.runtime.gateway import Gateway
from quadwatch.runtime.queries import Queries
from quadwatch.settings import Settings
from quadwatch.store import credentials
from quadwatch.store.database import Database, open_for_reading

# Another site's page cannot add a header without a CORS preflight, which the gateway never grants.
OWN_PAGE_HEADER = "X-Quadwatch-Console"
# As a route's `openapi_extra`. Without one, anyone may read, and only an admin may change.
FOR_VIEWERS, FOR_OPERATORS = {"x-role": "viewer"}, {"x-role": "operator"}
_READING = ("GET", "HEAD")
_bearer = HTTPBearer(auto_error=False, description="A token from `quadwatch token NAME`.")


def _part(name: str) -> Any:
    async def provide(request: Request) -> Any:
        return getattr(request.app.state.assembly, name)

    return Depends(provide)


Config = Annotated[Settings, _part("settings")]
Reloadable = Annotated[Configuration, _part("configuration")]
Commands = Annotated[Control, _part("control")]
Live = Annotated[Queries, _part("queries")]
Health = Annotated[Gateway, _part("gateway")]
Broker = Annotated[Connection, _part("connection")]
Counts = Annotated[Metrics, _part("metrics")]
Notifications = Annotated[Notifier, _part("notifier")]
Blocks = Annotated[Blocker, _part("blocker")]


def _database(settings: Config) -> Iterator[Database]:
    with closing(open_for_reading(settings.data_dir)) as db:
        yield db


Db = Annotated[Database, Depends(_database)]


def cookie_name(request: Request) -> str:
    """Browsers share cookies between ports, and one machine may run several gateways."""
    return f"quadwatch-{request.url.port or ''}"


def session_holder(request: Request, db: Database) -> Account | None:
    return credentials.holder(db, "session", request.cookies.get(cookie_name(request), ""), time.time())


def require_own_page(request: Request) -> None:
    if OWN_PAGE_HEADER not in request.headers:
        raise HTTPException(403, "this request did not come from the console's own page")


def logged_in(
    request: Request,
    settings: Config,
    db: Db,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
) -> Account:
    account = vouched_for(request, settings.auth_proxy)  # first, since a proxy may pass on a bearer token of its own
    if account or bearer is None:
        account = account or session_holder(request, db)
        if account and request.method not in _READING:  # a browser sends both kinds of login unasked
            require_own_page(request)
    elif compare_digest(bearer.credentials.encode(), request.app.state.local_key.encode()):
        account = Account(f"{unquote(request.headers.get(USER_HEADER, 'owner'))[:64]}@local", "admin")
    else:
        account = credentials.holder(db, "token", bearer.credentials, time.time())
    if account is None:
        message = "this needs a valid token; `quadwatch token NAME` makes one"
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    return account


User = Annotated[Account, Depends(logged_in)]


def require(user: Account, role: AccessRole, act: str = "this") -> None:
    if not user.is_at_least(role):
        raise HTTPException(403, f"{act} needs the role {role}, and {user.name} has the role {user.role}")


async def authorize(request: Request, user: User) -> None:
    declared = request.scope["route"].openapi_extra or {}
    require(user, declared.get("x-role", "viewer" if request.method in _READING else "admin"))


async def _name(user: User) -> str:
    return user.name


Operator = Annotated[str, Depends(_name)]
