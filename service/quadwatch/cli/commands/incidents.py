import time
from typing import Any

import click

from quadwatch.cli.client import Api, Columns, json_option, print_done, print_json, print_list, print_table, with_api
from quadwatch.cli.commands.silence import seconds
from quadwatch.domain.errors import UsageError
from quadwatch.domain.kinds import Category
from quadwatch.domain.times import iso

limit_option = click.option("--limit", type=click.IntRange(1, 1000), default=50, help="Default: 50.")
MAX_DEVICES = 20


def _moment(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    """A span counts back from now. The gateway reads anything else."""
    try:
        return text and iso(max(time.time() - seconds(text), 0))
    except UsageError:
        return text


@click.group()
def incidents() -> None:
    """List incidents, and say which were true."""


@incidents.command("list")
@click.option("--status", type=click.Choice(["firing", "resolved"], case_sensitive=False))
@click.option("--risk", type=click.Choice(["medium", "high"], case_sensitive=False))
@click.option("--kind", help="Such as silent.")
@click.option("--category", type=click.Choice([each.value for each in Category], case_sensitive=False))
@click.option("--standing/--passing", default=None, help="Only those on the work list, or only the others.")
@click.option("--place", help="A building or room, such as cedar or cedar/105.")
@click.option("--zone", help="A zone by its whole name, and those below it.")
@click.option("--search", metavar="WORDS", help="All must occur; case and accents do not matter.")
@click.option("--since", metavar="TIME", callback=_moment, help="Such as 12h, 2026-03-01 or 2026-03-01T22:00.")
@click.option("--until", metavar="TIME", callback=_moment, help="The same. Without an offset, it is the site's time.")
@click.option("--device", help="A device, by its whole name.")
@limit_option
@json_option
@with_api
def list_incidents(api: Api, as_json: bool, **query: Any) -> None:
    """Open ones first, then the latest."""
    columns: Columns = {
        "Id": "id",
        "Status": "status",
        "Risk": "risk",
        "Kind": "kind",
        "Since": _since,
        "Summary": "summary",
    }
    print_list(as_json, api.get("/incidents", **query), "No incidents.", columns)


@incidents.command()
@click.option("--category", type=click.Choice([each.value for each in Category], case_sensitive=False))
@click.option("--place", help="A building or room, such as cedar or cedar/105.")
@limit_option
@json_option
@with_api
def work(api: Api, as_json: bool, limit: int, **query: Any) -> None:
    """The work list: standing problems by risk, category, cost and age."""
    items = (item for building in api.get("/work", limit=limit, **query) for item in building["items"])
    columns: Columns = {
        "Id": "id",
        "Risk": "risk",
        "Since": _since,
        "Place": "place",
        "Problem": "title",
        "Cost": lambda item: item["cost"]["text"] if item["cost"] else "",
    }
    print_list(as_json, sorted(items, key=lambda item: item["rank"])[:limit], "Nothing needs mending.", columns)


@incidents.command()
@click.argument("incident_id", metavar="ID")
@json_option
@with_api
def show(api: Api, incident_id: str, as_json: bool) -> None:
    """One incident, with its evidence and verdict."""
    path = _path(incident_id)
    incident = api.get(path) | {"verdict": api.get(f"{path}/verdict")}
    print_json(incident) if as_json else print_incident(incident)


@incidents.command()
@click.argument("incident_id", metavar="ID")
@click.argument("is_true", metavar="true|false", type=click.BOOL)
@click.option("--note", help="Why, for the audit log.")
@click.option("--revision", type=click.IntRange(1), help="The one that you saw. What joined later is not judged.")
@json_option
@with_api
def verdict(api: Api, incident_id: str, is_true: bool, note: str | None, revision: int | None, as_json: bool) -> None:
    """Say whether something really was wrong. It acts at once on similar cases."""
    given = api.post(f"{_path(incident_id)}/verdict", verdict=is_true, note=note, revision=revision)
    print_done(as_json, given, outcome(given))


@incidents.command()
@click.option("--author", help="Only this operator's.")
@limit_option
@json_option
@with_api
def verdicts(api: Api, as_json: bool, **query: Any) -> None:
    """The verdicts given, newest first."""
    columns: Columns = {"Incident": "incident", "Kind": "kind", "Verdict": _word, "By": "author", "When": "time"}
    print_list(as_json, api.get("/verdicts", **query), "No verdicts.", columns | {"Muted": "muted", "Note": "note"})


def outcome(given: dict[str, Any]) -> str:
    said = f"Incident {given['incident']} judged {_word(given)} by {given['author']}."
    if earlier := given["replaced"]:
        said += f" This replaces the verdict of {earlier['author']}, who judged it {_word(earlier)}."
    if given["reopened_as"]:
        said += f" The trouble goes on as incident {given['reopened_as']}."
    if given["danger"] and not given["verdict"]:
        return f"{said} No verdict mutes a danger: it pages again whenever the device reports it."
    if given["kind"] == "limit" and not given["verdict"]:
        return f"{said} No verdict mutes a hard limit; change hard_limits in the settings instead."
    return said


def print_incident(incident: dict[str, Any]) -> None:
    devices, given = incident["devices"], incident.get("verdict")
    more = f" and {len(devices) - MAX_DEVICES} more" if len(devices) > MAX_DEVICES else ""
    binding = "bound to a login" if incident.get("principal_bound") else "only claimed"
    rows = [
        ("Incident", f"{incident['id']}, revision {incident['revision']}, {incident['status']}"),
        ("Summary", incident["summary"]),
        ("Cost", (cost := incident.get("cost")) and f"{cost['text']}. {cost['assumed']}"),
        ("Risk", f"{incident['risk']} (score {incident['score']}, by {incident['model']})"),
        ("Kind", incident["kind"]),
        ("Since", _since(incident)),
        ("Ended", incident["ends_at"] and f"{_short(incident['ends_at'])}  {incident['resolution'] or ''}"),
        ("Zone", incident["zone"]),
        ("Devices", ", ".join(devices[:MAX_DEVICES]) + more),
        ("Principal", incident.get("principal") and f"{incident['principal']} ({binding})"),
        *(("Condition", _condition(each)) for each in incident["conditions"] if incident["conditions"][1:]),
        *(("Evidence", _evidence(piece)) for piece in incident["evidence"]),
        ("Verdict", given and f"{_word(given)}, by {given['author']} at {given['time']}. {given['note']}"),
    ]
    print_table(("", ""), [row for row in rows if row[1]])


def _condition(condition: dict[str, Any]) -> str:
    ended = f", ended {_short(condition['ends_at'])}" if condition["ends_at"] else ""
    return f"{condition['summary']} (since {_since(condition)}{ended})"


def _evidence(piece: dict[str, Any]) -> str:
    seen = " ".join(str(piece[name]) for name in ("device", "attribute", "observed", "unit") if piece[name] is not None)
    course = {name: piece[name] for name in ("first", "worst", "latest") if piece[name] is not None}
    readings = len(set(course.values())) > 1 and ", ".join(f"{name} {value}" for name, value in course.items())
    bounds = [
        f"{word} {piece[name]}" for word, name in (("at least", "low"), ("at most", "high")) if piece[name] is not None
    ]
    parts = (seen, readings, bounds and f"expected {' and '.join(bounds)}", piece["note"])
    return f"{piece['detector']}: {'; '.join(part for part in parts if part)}"


def _path(incident_id: str) -> str:
    if not (incident_id := incident_id.strip().lower()).isalnum():
        raise click.BadParameter("expected an id from `quadwatch incidents list`", param_hint="ID")
    return f"/incidents/{incident_id}"


def _word(given: dict[str, Any]) -> str:
    return str(given["verdict"]).lower() + (" (revoked)" if given["revoked"] else "")


def _since(incident: dict[str, Any]) -> str:
    return _short(incident["starts_at"])


def _short(moment: str) -> str:
    return moment[:19] + "Z"
