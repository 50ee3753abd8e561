"""The HTTP application."""

import asyncio
import os
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pkgutil import iter_modules, resolve_name
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from quadwatch.console import api as routes
from quadwatch.console import login, pages
from quadwatch.console.access import authorize
from quadwatch.console.guard import Guard
from quadwatch.console.message_rate import MessageRate
from quadwatch.console.parameters import in_plain_words, refuse_unknown
from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.runtime.wiring import Assembly


def create_app(assembly: Assembly, local_key: str) -> FastAPI:
    gateway = assembly.gateway
    app = FastAPI(
        title="Quadwatch",
        version=version("quadwatch"),
        docs_url=None,
        redoc_url=None,
        openapi_url=None,
        lifespan=_beating,
    )
    app.state.assembly, app.state.local_key = assembly, local_key
    app.state.message_rate = MessageRate(assembly.metrics.received)
    app.add_middleware(ProxyHeadersMiddleware, trusted_hosts=os.environ.get("FORWARDED_ALLOW_IPS", "127.0.0.1"))
    app.add_middleware(Guard)  # the last that is added comes first

    @app.get("/metrics", tags=["health"])
    def metrics() -> Response:
        return Response(generate_latest(assembly.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz", tags=["health"])
    async def health() -> Response:
        return _answer(gateway.problem)

    @app.get("/readyz", tags=["health"])
    async def readiness() -> Response:
        return _answer(None if gateway.is_ready else gateway.problem or "not subscribed")

    api = APIRouter(prefix="/api/v1", dependencies=[Depends(authorize), Depends(refuse_unknown)])

    @api.get("/openapi.json", include_in_schema=False)
    def description() -> dict[str, Any]:
        return app.openapi()

    for module in iter_modules(routes.__path__):
        api.include_router(resolve_name(f"{routes.__name__}.{module.name}:router"))
    app.include_router(api)
    app.include_router(login.router)
    app.include_router(pages.router)
    for error in (QuadwatchError, RequestValidationError, TimeoutError, sqlite3.OperationalError):
        app.add_exception_handler(error, _explain)
    return app


@asynccontextmanager
async def _beating(app: FastAPI) -> AsyncIterator[None]:
    task = asyncio.create_task(app.state.message_rate.keep())
    yield
    task.cancel()


def _answer(problem: str | None) -> Response:
    return PlainTextResponse(f"{problem}\n", 503) if problem else PlainTextResponse("ok\n")


def _explain(request: Request, error: Exception) -> Response:
    """Every error is `{"detail": "one line for a person"}`."""
    if isinstance(error, RequestValidationError):
        return JSONResponse({"detail": "; ".join(dict.fromkeys(map(in_plain_words, error.errors())))}, 422)
    if isinstance(error, sqlite3.OperationalError):
        return JSONResponse({"detail": f"the gateway cannot use its database: {error}"}, 503)
    if isinstance(error, TimeoutError):
        maybe = "" if request.method == "GET" else "; it may still carry this out"
        return JSONResponse({"detail": f"the gateway is busy and has not answered{maybe}"}, 503)
    return JSONResponse({"detail": str(error)}, 400 if isinstance(error, UsageError) else 409)
