from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel

from quadwatch.console.access import Db
from quadwatch.operations.audit import audit

router = APIRouter(tags=["audit"])


class AuditHead(BaseModel):
    number: int
    hash: str


class AuditEntry(AuditHead):
    time: str
    kind: str
    author: str
    detail: dict[str, Any]


@router.get("/audit")
def list_audit(
    db: Db,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[int | None, Query(ge=1, le=10**15)] = None,
) -> list[AuditEntry]:
    """Newest first. `before` is an entry's number."""
    return [AuditEntry(**entry.public()) for entry in audit.latest(db, limit, before)]


@router.get("/audit/head")
def audit_head(db: Db) -> AuditHead:
    """Save it elsewhere, for `quadwatch audit verify --head`."""
    head = audit.head(db)
    return AuditHead(number=head.number, hash=head.hash)
