from datetime import datetime

import click

from quadwatch.cli.client import Api, json_option, print_json, print_table, with_api
from quadwatch.domain.times import duration

INCIDENTS_SHOWN = 10


@click.command()
@json_option
@with_api
def status(api: Api, as_json: bool) -> None:
    """Show how a running gateway is doing."""
    now = api.get("/status")
    if as_json:
        print_json(now)
        return

    def away(name: str) -> str:
        return duration(
            max(abs(datetime.fromisoformat(now[name]) - datetime.fromisoformat(now["now"])).total_seconds(), 1)
        )

    last = f"; the last came {away('last_message_at')} ago" if now["last_message_at"] else ""
    estimate = f"; half of those should be ready in {away('half_ready_at')}" if now["half_ready_at"] else ""
    receivers = [f"{r['name']} ({r['waiting']} waiting)" if r["waiting"] else r["name"] for r in now["receivers"]]
    rows = [
        *(("PROBLEM", problem) for problem in now["problems"]),
        *[("", "`quadwatch alarms --confirm DEVICE` says that an alarm is rightly disarmed.")] * bool(now["disarmed"]),
        *(
            ("DANGERS SILENCED", f"{s['scope']}, by {s['author']} until {s['ends_at']}: {s['reason']}")
            for s in now["danger_silences"]
        ),
        ("Broker", f"{now['broker']}, {'connected' if now['connected'] else 'not connected'}"),
        (
            "Messages",
            f"{now['messages']:,} ({now['rejected']:,} rejected), {now['messages_per_second']:g} a second{last}",
        ),
        ("Devices", f"{now['devices']:,}"),
        ("Series", f"{now['series_ready']:,} ready, {now['series_learning']:,} learning{estimate}"),
        ("Model", now["model"]),
        ("Alerts to", ", ".join(["mqtt", *receivers])),
        ("Silences", now["silences"]),
        ("Open", f"{now['open_high']} high, {now['open_medium']} medium; {now['open_standing']} on the work list"),
    ]
    for incident in api.get("/incidents", status="firing", limit=INCIDENTS_SHOWN):
        silenced = " (silenced)" if incident["silence"] else ""
        rows.append(("", f"{incident['id']}  {incident['risk']}{silenced}  {incident['summary']}"))
    print_table(("", ""), rows)
