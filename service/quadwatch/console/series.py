"""How the API names a series. These run on the ingest thread."""

from fastapi import HTTPException
from msgspec.structs import asdict
from pydantic import BaseModel, Field

from quadwatch.domain.devices import Device
from quadwatch.domain.meanings import Context, Role
from quadwatch.pipeline.pipeline import Pipeline


class Named(BaseModel):
    device: str
    title: str = Field(description="Of the device, as alerts name it.")
    attribute: str
    quantity: str | None
    unit: str | None
    context: Context | None
    role: Role
    part: str | None


def known(pipeline: Pipeline, name: str) -> Device:
    """Not a copy."""
    if device := pipeline.site.devices.get(name):
        return device
    raise HTTPException(404, f"the gateway knows no device {name}")


def named(pipeline: Pipeline, device: str, attribute: str) -> Named:
    meaning = asdict(pipeline.inventory.meaning(device, attribute))
    return Named(device=device, title=pipeline.inventory.title(device), attribute=attribute, **meaning)


def is_numeric(pipeline: Pipeline, name: str, attribute: str) -> bool:
    device = pipeline.site.devices.get(name)
    return device is not None and max(device.series.get(attribute, -1), device.commanded.get(attribute, -1)) >= 0
