"""Which series are still learning, and when they will be ready."""

from quadwatch.domain.devices import READY_AGE, READY_MESSAGES, Device
from quadwatch.domain.times import iso
from quadwatch.pipeline.pipeline import Pipeline


def ready_at(pipeline: Pipeline, device: Device, attribute: str) -> float | None:
    """An estimate at the present pace, or None for a series that is ready. A paused one has all its wait ahead."""
    estimate = _at_its_pace(pipeline, device, attribute)
    if estimate is None or estimate >= pipeline.state.now:
        return estimate
    return pipeline.state.now + max(estimate - device.last_seen, 0.0)


def _at_its_pace(pipeline: Pipeline, device: Device, attribute: str) -> float | None:
    if (index := device.series[attribute]) >= 0:
        return pipeline.bank.ready_at(index)
    if device.is_ready(pipeline.state.now):
        return None
    pace = (device.last_seen - device.first_seen) / max(device.messages - 1, 1) or READY_AGE
    return device.first_seen + min(READY_MESSAGES * pace, max(READY_AGE, 20 * pace))


def learning_summary(pipeline: Pipeline) -> str:
    times = [ready_at(pipeline, device, name) for device in pipeline.site.devices.values() for name in device.series]
    learning = sorted(time for time in times if time is not None)
    summary = f"{len(times) - len(learning)} series ready, {len(learning)} learning"
    return (
        f"{summary}; half of those should be ready by {iso(round(learning[len(learning) // 2]))}"
        if learning
        else summary
    )
