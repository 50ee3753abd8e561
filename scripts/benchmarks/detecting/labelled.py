"""Data sets whose makers labelled real or simulated events: NAB, GECCO and DS2OS."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from benchmarks.detecting import runs
from benchmarks.detecting.scoring import ABOUT_SILENCE, namings
from benchmarks.detecting.sites import WARM_UP, Site, in_order, rows_of
from quadwatch.domain.arrays import Array
from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR, MINUTE

WEEK = 7 * DAY
NAB_MONDAY = datetime(2025, 1, 6, tzinfo=UTC).timestamp()
NAB_FALSE_COST = 0.11  # the standard profile; a miss costs 1


def _utc(text: str) -> float:
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def _sigmoid(position: Array) -> Array:
    return np.asarray(np.where(position > 3, -1, np.tanh(-2.5 * position)))


def _nab_points(detected: Array, windows: Array, length: int) -> tuple[float, int, int]:
    """One series' raw score, windows hit and false detections. Places are row numbers."""
    detected = detected[detected >= min(int(0.15 * length), 750)]
    total, hits, is_false, worth = -float(len(windows)), 0, np.ones(len(detected), bool), -np.ones(len(detected))
    for start, end in windows:
        inside = (detected >= start) & (detected <= end)
        is_false &= ~inside
        worth[detected > end] = _sigmoid((detected[detected > end] - end) / (end - start))
        if inside.any():
            total += 1 + float(
                _sigmoid((detected[inside].min() - end - 1) / (end - start + 1)) / _sigmoid(np.array(-1))
            )
            hits += 1
    return total + NAB_FALSE_COST * worth[is_false].sum(), hits, int(is_false.sum())


def nab(data: Path) -> None:
    """Each series is a building of its own, moved by whole weeks so that all start together."""
    corpus, messages = {}, []
    for number, (name, spans) in enumerate(
        sorted(json.loads((data / "nab/combined_windows.json").read_text()).items())
    ):
        rows = sorted(rows_of(data / "nab/data" / name), key=lambda row: row["timestamp"])
        times = np.array([_utc(row["timestamp"]) for row in rows])
        windows = np.searchsorted(times, [[_utc(edge) for edge in span] for span in spans]).reshape(-1, 2)
        times = NAB_MONDAY + (times[0] - NAB_MONDAY) % WEEK + times - times[0]
        corpus[device := f"campus/building-{number}/room/sensor"] = times, windows
        messages += [
            Message(time, f"{device}/reading", row["value"].encode())
            for time, row in zip(times.tolist(), rows, strict=True)
        ]
    messages.sort(key=lambda message: message.received)
    count = sum(len(windows) for _, windows in corpus.values())
    for sensitivity in ("normal", "high"):
        detections = defaultdict(list)
        for naming in namings(runs.learning(messages, timezone="UTC", sensitivity=sensitivity).revisions):
            if naming.kind not in (*ABOUT_SILENCE, "new_device") and naming.time <= corpus[naming.device][0][-1]:
                detections[naming.device].append(naming.time)
        results = [
            _nab_points(np.unique(np.searchsorted(times, detections[device])), windows, len(times))
            for device, (times, windows) in corpus.items()
        ]
        total, hits, false = np.sum(results, axis=0)
        print(f"| {sensitivity} | {50 * (total / count + 1):.1f} | {hits:.0f} of {count} | {false:.0f} |", flush=True)


def _spans(revisions: list[Incident]) -> list[tuple[float, float]]:
    opened = {
        revision.id: revision.updated_at
        for revision in revisions
        if revision.revision == 1 and revision.kind not in ABOUT_SILENCE
    }
    ended = {revision.id: revision.updated_at for revision in revisions if revision.status == "resolved"}
    return [(start, ended.get(incident, np.inf)) for incident, start in opened.items()]


def gecco(data: Path) -> None:
    rows = rows_of(data / "gecco/water.csv")
    times, is_event = (
        np.array([_utc(row.pop("Time")) for row in rows]),
        np.array([row.pop("EVENT") == "1" for row in rows]),
    )
    series = {
        ("plant/water/outlet/probe", name): in_order(
            [(time, row[name]) for time, row in zip(times, rows, strict=True) if row[name]]
        )
        for name in rows[0]
    }
    site = Site("GECCO", "UTC", series)
    edges = np.flatnonzero(np.diff(is_event, prepend=False, append=False)).reshape(-1, 2)
    events = [
        (times[first], times[stop - 1] + 5 * MINUTE) for first, stop in edges if times[first] > times[0] + WARM_UP
    ]
    for sensitivity in ("normal", "high"):
        spans = [
            span
            for span in _spans(runs.learning(site.messages(), timezone="UTC", sensitivity=sensitivity).revisions)
            if span[0] > times[0] + WARM_UP
        ]
        opened = sum(any(start <= begin <= end for begin, _ in spans) for start, end in events)
        covered = sum(any(begin <= end and start <= finish for begin, finish in spans) for start, end in events)
        false = sum(not any(start <= begin <= end for start, end in events) for begin, _ in spans)
        in_alarm = np.mean(
            [
                any(begin <= time <= finish for begin, finish in spans)
                for time in np.arange(times[0] + WARM_UP, times[-1], HOUR / 6)
            ]
        )
        rate = 100 * false / site.series_days()
        print(f"| {sensitivity} | {opened} of {len(events)} | {covered} | {false} ({rate:.1f}) | {in_alarm:.0%} |")


def ds2os(data: Path) -> None:
    """Each access is an activity row of the service that made it."""
    rows = sorted(rows_of(data / "ds2os/periodicityDataset.csv"), key=lambda row: int(row["timestamp"]))
    messages, labelled = [], defaultdict(list)  # by device
    for row in rows:
        time, device = int(row["timestamp"]) / 1000, f"home/{row['sourceLocation']}/{row['sourceID']}"
        body = {
            "device": device,
            "attribute": f"{row['operation']} {row['accessedNodeAddress']}",
            "value": row["value"] if row["value"] != "none" else "-",
        }
        messages.append(Message(time, "home/log", json.dumps(body).encode()))
        if row["normality"] != "normal":
            labelled[device].append((time, row["normality"]))
    named = namings(runs.learning(messages, timezone="UTC").revisions)
    print(f"{len(rows)} rows over {(messages[-1].received - messages[0].received) / HOUR:.0f} h")
    found = defaultdict(list)
    for naming in named:  # it is credited to the device's latest labelled row, if that is recent
        recent = [label for time, label in labelled[naming.device] if 0 <= naming.time - time <= MINUTE]
        found[recent[-1] if recent else "normal"].append(naming.kind)
    for label, count in Counter(row["normality"] for row in rows).items():
        print(f"| {label} | {count} | {', '.join(found[label]) or 'none'} |")
