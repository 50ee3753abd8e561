"""What routes take from a request, and how a mistake in it is told."""

from collections.abc import Iterator, Mapping
from datetime import datetime, tzinfo
from typing import Annotated, Any

from fastapi import HTTPException, Query, Request
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel, Field

Words = Annotated[str, Query(max_length=500, description="All must occur. Case and accents do not matter.")]
Moment = Annotated[datetime | None, Query(description="ISO 8601, or a date. Without an offset, it is the site's time.")]

# By the start of pydantic's name for the error.
_PLAIN = {
    "missing": "{name} is missing",
    "extra_forbidden": "there is no field {name}",
    "json_invalid": "the request's body is not JSON",
    "string_too_short": "{name} must not be empty",
    "string_too_long": "{name} may have at most {max_length} characters",
    "string_pattern": "{name} holds a character that it may not have",
    "string": "{name} must be text",
    "literal": "{name} must be {expected}",
    "enum": "{name} must be {expected}",
    "greater_than_equal": "{name} must be at least {ge}",
    "greater_than": "{name} must be more than {gt}",
    "less_than_equal": "{name} must be at most {le}",
    "less_than": "{name} must be less than {lt}",
    "int": "{name} must be a whole number",
    "float": "{name} must be a number",
    "finite": "{name} must be a number",
    "bool": "{name} must be true or false",
    "date": "{name} must be a time such as 2026-03-01T22:00",
    "timezone": "{name} must be a time with an offset, such as 2026-03-01T22:00Z",
    "model": "{name} must be a JSON object",
    "dict": "{name} must be a JSON object",
}


def in_plain_words(problem: Mapping[str, Any]) -> str:
    name = next((part for part in reversed(problem["loc"]) if isinstance(part, str)), "body")
    for start, text in _PLAIN.items():
        if problem["type"].startswith(start):
            return text.format(**problem.get("ctx", {}) | {"name": "the request's body" if name == "body" else name})
    own = str(problem["msg"]).removeprefix("Value error, ")
    return own if name == "body" else f"{name}: {own}"


async def refuse_unknown(request: Request) -> None:
    """A mistyped filter would otherwise be ignored, and the answer would look complete."""
    if request.query_params:
        allowed = list(_query_names(request.scope["route"].dependant))
        if unknown := [name for name in request.query_params if name not in allowed]:
            raise HTTPException(422, f"there is no parameter {unknown[0]}; this takes {', '.join(allowed) or 'none'}")


def span(since: datetime | None, until: datetime | None, zone: tzinfo) -> tuple[float | None, float | None]:
    start, end = (each.replace(tzinfo=each.tzinfo or zone).timestamp() if each else None for each in (since, until))
    if start is not None and end is not None and start > end:
        raise HTTPException(422, "since must come before until")
    return start, end


def _query_names(dependant: Dependant) -> Iterator[str]:
    for parameter in dependant.query_params:
        kind = parameter.field_info.annotation
        yield from kind.model_fields if isinstance(kind, type) and issubclass(kind, BaseModel) else [parameter.alias]
    for inner in dependant.dependencies:
        yield from _query_names(inner)


Revision = Annotated[
    int | None, Field(ge=1, description="The incident's revision that you saw. What joined it later is not covered.")
]
