"""What a route may ask for: a part of the gateway, a database to read, and the operator who is logged in."""

import time
from collections.abc import Iterator
from contextlib import closing
from hmac import compare_digest
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from quadwatch.console.local import USER_HEADER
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


def session_holder(request: Request, db: Database) -> str | None:
    return credentials.holder(db, "session", request.cookies.get(cookie_name(request), ""), time.time())


def require_own_page(request: Request) -> None:
    if OWN_PAGE_HEADER not in request.headers:
        raise HTTPException(403, "this request did not come from the console's own page")


def operator(request: Request, db: Db, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]) -> str:
    if bearer is None:
        name = session_holder(request, db)
        if name and request.method not in ("GET", "HEAD"):
            require_own_page(request)
    elif compare_digest(bearer.credentials.encode(), request.app.state.local_key.encode()):
        name = f"{unquote(request.headers.get(USER_HEADER, 'owner'))[:64]}@local"
    else:
        name = credentials.holder(db, "token", bearer.credentials, time.time())
    if name is None:
        message = "this needs a valid token; `quadwatch token NAME` makes one"
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    return name


Operator = Annotated[str, Depends(operator)]
