from typing import Any

import click

from quadwatch.cli.client import Api, Columns, json_option, print_done, print_json, print_list, print_table, with_api

limit_option = click.option("--limit", type=click.IntRange(1, 1000), default=50, help="Default: 50.")
MAX_DEVICES = 20


@click.group()
def incidents() -> None:
    """List incidents, and say which were true."""


@incidents.command("list")
@click.option("--status", type=click.Choice(["firing", "resolved"], case_sensitive=False))
@click.option("--risk", type=click.Choice(["medium", "high"], case_sensitive=False))
@click.option("--kind", help="Such as silent.")
@click.option("--zone", help="A zone and those below it.")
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
@json_option
@with_api
def verdict(api: Api, incident_id: str, is_true: bool, note: str | None, as_json: bool) -> None:
    """Say whether something really was wrong. It acts at once on similar cases."""
    given = api.post(f"{_path(incident_id)}/verdict", verdict=is_true, note=note)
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
    if given["kind"] == "limit" and not given["verdict"]:
        return f"{said} No verdict mutes a hard limit; change hard_limits in the settings instead."
    return said


def print_incident(incident: dict[str, Any]) -> None:
    devices, given = incident["devices"], incident.get("verdict")
    more = f" and {len(devices) - MAX_DEVICES} more" if len(devices) > MAX_DEVICES else ""
    binding = "bound to a login" if incident.get("principal_bound") else "only claimed"
    rows = [
        ("Incident", f"{incident['id']}, {incident['status']}"),
        ("Summary", incident["summary"]),
        ("Risk", f"{incident['risk']} (score {incident['score']}, by {incident['model']})"),
        ("Kind", incident["kind"]),
        ("Since", _since(incident)),
        ("Ended", incident["ends_at"] and _short(incident["ends_at"])),
        ("Zone", incident["zone"]),
        ("Devices", ", ".join(devices[:MAX_DEVICES]) + more),
        ("Principal", incident.get("principal") and f"{incident['principal']} ({binding})"),
        *(("Evidence", _evidence(piece)) for piece in incident["evidence"]),
        ("Verdict", given and f"{_word(given)}, by {given['author']} at {given['time']}. {given['note']}"),
    ]
    print_table(("", ""), [row for row in rows if row[1]])


def _evidence(piece: dict[str, Any]) -> str:
    seen = " ".join(str(piece[name]) for name in ("device", "attribute", "observed") if piece[name] is not None)
    bounds = [
        f"{word} {piece[name]}" for word, name in (("at least", "low"), ("at most", "high")) if piece[name] is not None
    ]
    parts = (seen, bounds and f"expected {' and '.join(bounds)}", piece["note"])
    return f"{piece['detector']}: {'; '.join(part for part in parts if part)}"


def _path(incident_id: str) -> str:
    if not (incident_id := incident_id.strip().lower()).isalnum():
        raise click.BadParameter("expected an id from `quadwatch incidents list`", param_hint="ID")
    return f"/incidents/{incident_id}"


def _word(given: dict[str, Any]) -> str:
    return str(given["verdict"]).lower() + (" (revoked)" if given["revoked"] else "")


def _since(incident: dict[str, Any]) -> str:
    return _short(incident["starts_at"])


def _short(time: str) -> str:
    return time[:19] + "Z"
