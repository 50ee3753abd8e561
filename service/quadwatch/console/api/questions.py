"""What the inventory would most like to be told, and the answers."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field

from quadwatch.console.access import Commands, Live, Operator
from quadwatch.console.api.inventory import Name, check_unit, checked_facts
from quadwatch.console.series import Named, named
from quadwatch.domain.corrections import Answer
from quadwatch.domain.times import iso
from quadwatch.operations.inventory.questions import MAX_QUESTIONS, Question, Survey, grouped, line_of, survey
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings.spreadsheet import MAX_PATTERNS

router = APIRouter(prefix="/inventory", tags=["inventory"])
EXAMPLES = 3


class Asked(BaseModel):
    device: str = Field(description="A pattern, as is `attribute`.")
    attribute: str
    series: int = Field(description="How many it matches.")
    equipment_kind: str | None
    examples: list[Named]
    last_seen: float = Field(description="When the last of those spoke, in epoch seconds.")


class Questions(BaseModel):
    series: int
    understood: int = Field(description="The series about which there is no question.")
    equipment: int
    total: int
    questions: list[Asked]


class Reply(BaseModel):
    """A quantity of "-" says that they measure nothing."""

    model_config = ConfigDict(extra="forbid")
    device: Name = Field(description="A pattern with * and ?, as is `attribute`.")
    attribute: Name
    quantity: str | None = None
    unit: str | None = None
    context: str | None = None
    role: str | None = None
    part: str | None = None


class Answered(Reply):
    author: str
    time: str


class Covered(BaseModel):
    series: int


@router.get("/questions")
def list_questions(
    live: Live,
    limit: Annotated[int, Query(ge=1, le=MAX_QUESTIONS)] = 20,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Questions:
    """The most useful come first."""

    def surveyed(pipeline: Pipeline, name: str) -> Survey | None:
        return survey(pipeline.inventory, device) if (device := pipeline.site.devices.get(name)) else None

    def asked(pipeline: Pipeline, question: Question) -> Asked:
        spread = question.series[:: max(len(question.series) // EXAMPLES, 1)][:EXAMPLES]
        seen = max((each.last_seen for name, _ in spread if (each := pipeline.site.devices.get(name))), default=0.0)
        examples = [named(pipeline, *each) for each in spread]
        return Asked(**line_of(pipeline.inventory, question), examples=examples, last_seen=seen)

    names, pieces = live.read(lambda pipeline: (list(pipeline.site.devices), len(pipeline.inventory.equipment_ids())))
    surveys = live.read_each(names, surveyed)
    found, series = grouped(surveys), sum(len(each.attributes) for each in surveys)
    return Questions(
        series=series,
        understood=series - sum(len(each.worth) for each in surveys),
        equipment=pieces,
        total=len(found),
        questions=live.read(lambda pipeline: [asked(pipeline, each) for each in found[offset : offset + limit]]),
    )


@router.get("/answers")
def list_answers(live: Live) -> list[Answered]:
    """Newest first."""
    return [
        Answered(
            device=each.device, attribute=each.attribute or "*", author=each.author, time=iso(each.time), **each.facts
        )
        for each in reversed(live.read(lambda pipeline: list(pipeline.inventory.state.answers)))
    ]


@router.post("/answers")
def answer(control: Commands, live: Live, operator: Operator, reply: Reply) -> Covered:
    """It covers all that the patterns match, and what joins later. Only a correction of one series stands above it."""
    facts = checked_facts(reply.model_dump(exclude={"device", "attribute"}))
    if not any(facts.values()):
        raise HTTPException(400, "there is no answer: give a quantity, a context, a role or a part")
    if len(list_answers(live)) >= MAX_PATTERNS:
        raise HTTPException(409, f"a gateway keeps {MAX_PATTERNS} answers; move some to the spreadsheet")
    if not (series := live.read(lambda pipeline: pipeline.inventory.matching(reply.device, reply.attribute))):
        raise HTTPException(404, f"no series matches {reply.device} {reply.attribute}")
    check_unit(live, series[0], facts)
    control.send(Answer(control.now(), operator, reply.device, reply.attribute, facts))
    live.outdate()
    return Covered(series=len(series))


@router.delete("/answers", status_code=204)
def take_answer_back(control: Commands, live: Live, operator: Operator, device: str, attribute: str) -> None:
    if all((each.device, each.attribute) != (device, attribute) for each in list_answers(live)):
        raise HTTPException(404, f"there is no answer for {device} {attribute}")
    control.send(Answer(control.now(), operator, device, attribute, {}))
    live.outdate()
