from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from quadwatch.console.access import Commands, Live, Operator
from quadwatch.runtime.configuration import Configuration

router = APIRouter(tags=["tuning"])
PATIENCE = 50.0  # seconds; a large site's state is saved and loaded again


class Reloaded(BaseModel):
    changed: list[str]
    need_restart: list[str] = Field(description="These differ too, and keep their old values until a restart.")
    lost: list[str] = Field(description="Each alarm and limit that this reload has taken away.")
    problems: list[str] = Field(description="What `status` now says of the settings.")


@router.post("/reload")
def reload_settings(request: Request, control: Commands, live: Live, operator: Operator) -> Reloaded:
    """Read the settings and the inventory again. If they are not valid the answer is 400, and the old ones stay."""
    configuration: Configuration = request.app.state.assembly.configuration
    (read := configuration.begin_reading()).exception(PATIENCE)
    made = control.ask(lambda: configuration.reload(read, operator, control.now()), PATIENCE)
    live.outdate()
    return Reloaded(
        changed=list(made.changed),
        need_restart=list(made.need_restart),
        lost=configuration.lost,
        problems=configuration.problems,
    )
