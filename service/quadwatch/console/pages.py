"""The web pages: plain files that call the API. Only what the log-in form needs is public."""

import gzip
from functools import cache
from hashlib import sha256
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Request, Response

from quadwatch.console.access import Config, Db, session_holder
from quadwatch.console.sign_on import vouched_for

router = APIRouter(include_in_schema=False)
PUBLIC = ("console.css", "login.js", "icon.svg")
TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FILES = {file.name: file for file in files("quadwatch.console").joinpath("web").iterdir()}


@router.get("/")
def front_page(request: Request, settings: Config, db: Db) -> Response:
    if vouched_for(request, settings.auth_proxy) or session_holder(request, db):
        return Response(_FILES["index.html"].read_bytes(), media_type=TYPES["html"])
    return Response(_FILES["login.html"].read_bytes(), 401, {"WWW-Authenticate": "Bearer"}, TYPES["html"])


@router.get("/web/{name}")
def web_file(request: Request, settings: Config, db: Db, name: str) -> Response:
    if name not in PUBLIC and not (vouched_for(request, settings.auth_proxy) or session_holder(request, db)):
        raise HTTPException(401, "log in first", {"WWW-Authenticate": "Bearer"})
    if name not in _FILES:
        raise HTTPException(404)
    packed, tag = _packed(name)
    headers = {"ETag": tag, "Cache-Control": "private, no-cache", "Vary": "Accept-Encoding"}
    media_type = TYPES[name.rpartition(".")[2]]
    if request.headers.get("If-None-Match") == tag:
        return Response(None, 304, headers)
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return Response(packed, 200, headers | {"Content-Encoding": "gzip"}, media_type)
    return Response(gzip.decompress(packed), 200, headers, media_type)


@cache
def _packed(name: str) -> tuple[bytes, str]:
    content = _FILES[name].read_bytes()
    return gzip.compress(content, 3), f'W/"{sha256(content).hexdigest()[:16]}"'
