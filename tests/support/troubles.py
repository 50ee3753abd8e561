"""Incidents made by hand, for a running gateway."""

import time

from quadwatch.domain.findings import Cause, Evidence, Finding
from quadwatch.domain.kinds import Kind
from quadwatch.domain.names import parent, short


def trouble(device, kind="offset", risk="medium", reading=30.0, attribute="level", **changes):
    fields = {
        "cause": Cause(Kind(kind), device, attribute),
        "kind": Kind(kind),
        "risk": risk,
        "score": 0.9,
        "summary": f"{short(device)}: {kind.replace('_', ' ')}",
        "zone": parent(device),
        "devices": (device,),
        "evidence": (Evidence("seasonal", device, attribute, reading, 20.0, 22.0),),
        "lasting": True,
    }
    return Finding(**fields | changes)


def raise_all(site, *findings):
    """As if detectors had found them, each apart from any storm. Gives the ids of their incidents."""

    def record():
        pipeline = site.pipeline
        for finding in findings:
            pipeline.tracker.state.grouping.opened.clear()
            pipeline.stages.record([finding], time.time())
        return [pipeline.tracker.state.by_cause[finding.cause] for finding in findings]

    ids = site.ask(record)
    site.send()  # commits what the tracker gave
    return ids
