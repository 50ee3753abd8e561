"""The HTTP application."""

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from quadwatch.runtime.gateway import Gateway


def create_app(gateway: Gateway) -> FastAPI:
    app = FastAPI(title="Quadwatch", docs_url=None, redoc_url=None, openapi_url=None)
    app.state.gateway = gateway

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(gateway.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz")
    def health() -> Response:
        return _answer(gateway.is_healthy, "ingest has stalled")

    @app.get("/readyz")
    def readiness() -> Response:
        return _answer(gateway.is_ready, "not subscribed")

    return app


def _answer(is_well: bool, otherwise: str) -> Response:
    return PlainTextResponse("ok\n") if is_well else PlainTextResponse(f"{otherwise}\n", 503)
