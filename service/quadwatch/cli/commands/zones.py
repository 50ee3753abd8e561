from typing import Any

import click

from quadwatch.cli.client import Api, json_option, print_json, print_table, with_api

target = click.argument("target", callback=lambda _, __, name: "" if name == "#" else name)


@click.group()
def zones() -> None:
    """See and steer how a running gateway judges readings together.

    A TARGET is a device, a zone, a building, or '#' for everything.
    """


@zones.command("list")
@click.argument("under", required=False)
@json_option
@with_api
def list_zones(api: Api, under: str | None, as_json: bool) -> None:
    """List the zones, or those under a building, and what operators have set."""
    answer = api.get("/joint", under=under, limit=1000)
    while len(answer["zones"]) < answer["total"] and (
        more := api.get("/joint", under=under, limit=1000, offset=len(answer["zones"]))["zones"]
    ):
        answer["zones"] += more
    if as_json:
        print_json(answer)
        return
    click.echo(f"Method: {answer['method']}")
    print_table(
        ["ZONE", "DEVICES", "READINGS", "STATE", "SCORE"],
        ([z["zone"], len(z["devices"]), z["readings"], z["state"], z["score"]] for z in answer["zones"]),
    )
    if tunings := answer["tunings"]:
        click.echo()
        rows = (
            [name or "#", ", ".join(f"{k} {v}".lower() for k, v in values.items())] for name, values in tunings.items()
        )
        print_table(["TARGET", "SET"], rows)


@zones.command()
@target
@click.option("--vigilance", type=float, help="Fuzzy ART: above 0 and below 1. Higher makes more categories.")
@click.option("--learning-rate", type=float, help="Fuzzy ART: above 0, up to 1.")
@click.option("--interval", "interval_minutes", type=int, metavar="MINUTES", help="Between judgements: 1 to 60.")
@click.option("--reset", is_flag=True, help="Undo earlier tuning of this target.")
@with_api
def tune(api: Api, target: str, reset: bool, **values: Any) -> None:
    """Set vigilance, learning rate or interval. The narrowest target wins."""
    given = {name: value for name, value in values.items() if value is not None}
    _say("Tuned", api.post("/joint/tune", target=target, reset=reset, **given))


@zones.command()
@target
@with_api
def pause(api: Api, target: str) -> None:
    """Stop judging the target's readings together, and learning from them. Other detectors go on."""
    _say("Paused", api.post("/joint/tune", target=target, paused=True))


@zones.command()
@target
@with_api
def resume(api: Api, target: str) -> None:
    """Go on with what was learned before the pause."""
    _say("Resumed", api.post("/joint/tune", target=target, paused=False))


@zones.command()
@target
@with_api
def clear(api: Api, target: str) -> None:
    """Forget how the target's readings go together, and learn it again."""
    _say("Cleared", api.post("/joint/clear", target=target))


@zones.command()
@target
@click.argument("zone", required=False)
@with_api
def regroup(api: Api, target: str, zone: str | None) -> None:
    """Judge the target's devices with ZONE's, or without ZONE with their own zone's again."""
    _say("Regrouped", api.post("/joint/regroup", target=target, zone=zone))


def _say(verb: str, answer: dict[str, int]) -> None:
    click.echo(f"{verb} {answer['devices']} device{'' if answer['devices'] == 1 else 's'}.")
