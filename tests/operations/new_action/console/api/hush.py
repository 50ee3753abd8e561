from typing import Annotated

from fastapi import APIRouter, Body
from quadwatch.operations.hush.commands import Hush

from quadwatch.console.access import Commands, Operator

router = APIRouter()


@router.post("/hush")
def hush(control: Commands, operator: Operator, device: Annotated[str, Body(embed=True)]) -> dict[str, str]:
    control.send(Hush(control.now(), operator, device))
    return {"device": device}
