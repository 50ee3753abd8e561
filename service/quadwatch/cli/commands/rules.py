from collections import Counter
from contextlib import closing
from typing import Any

import click

from quadwatch.cli import options
from quadwatch.cli.client import json_option, print_json, print_table
from quadwatch.cli.progress import waiting
from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.domain.times import duration
from quadwatch.rulebook.expressions import nearest
from quadwatch.rulebook.files import in_force
from quadwatch.rulebook.rule import Rule
from quadwatch.settings import Settings
from quadwatch.settings.load import load


@click.command()
@click.argument("rule", required=False)
@click.option("--device", metavar="NAME", help="Only the rules on this device.")
@click.option("--test", is_flag=True, help="Run the examples of RULE, or else of your own rules.")
@json_option
@options.data_dir
@options.config
def rules(rule: str | None, device: str | None, test: bool, as_json: bool, **flags: Any) -> None:
    """Show where each rule is armed, and which input it lacks elsewhere. With RULE or --device, series by series.

    It needs no running gateway.
    """
    settings = load(**flags)
    known = settings.all_rules()
    if rule and rule not in known:
        raise UsageError(f"there is no rule {rule}{nearest(rule, known)}")
    if test:
        own = [rule] if rule else [table["id"] for table in settings.rule_tables]
        _test([known[name] for name in own], settings, as_json)
        return
    chosen = {rule: known[rule]} if rule else known
    found = _coverage(chosen, settings, device)
    if as_json:
        print_json(found)
    elif rule or device:
        rows = [(each["id"], *_line(place)) for each in found for place in (*each["armed"], *each["lacking"])]
        print_table(("Rule", "Device", "Attribute", "State"), rows) if rows else click.echo(_nowhere(found, rule))
    else:
        print_table(("Rule", "Risk", "Limit", "For", "Armed", "Lacking"), map(_summary, found))


def _coverage(chosen: dict[str, Rule], settings: Settings, device: str | None) -> list[dict[str, Any]]:
    from quadwatch.detect.rules.coverage import fits, why_unarmed  # slow to import, and --help imports every command
    from quadwatch.operations.inventory import stored
    from quadwatch.store.database import open_for_reading

    with closing(open_for_reading(settings.data_dir)) as db, waiting("Reading"):
        snapshot = stored.read(db, settings)
    if device and device not in snapshot.devices:
        raise QuadwatchError(f"no device is named {device}{nearest(device, snapshot.devices)}")
    subjects = [(device, attribute) for attribute in snapshot.devices[device].series] if device else None
    found = []
    for name, rule in chosen.items():
        own = list(fits(in_force({name: rule}).values(), snapshot.inventory, snapshot.devices, subjects))
        places = [({"device": each.subject[0], "attribute": each.subject[1]}, each) for each in own]
        armed = [place | {"inputs": each.inputs} for place, each in places if not each.lack]
        is_on = bool(in_force({name: rule}))
        found.append(
            {
                "id": name,
                "shipped": rule.is_shipped,
                "enabled": is_on,
                "risk": rule.policy.risk,
                "limit": rule.written.limit,
                "for_seconds": rule.policy.wait,
                "armed": armed,
                "lacking": [place | each.lack._asdict() for place, each in places if each.lack],
                "unarmed_because": None
                if armed
                else why_unarmed(rule, next(iter(own), None))
                if is_on
                else "it is off",
            }
        )
    return found


def _summary(rule: dict[str, Any]) -> tuple[object, ...]:
    lacks = Counter(each["input"] for each in rule["lacking"])
    lacking = ", ".join(f"{name} on {count}" for name, count in lacks.most_common())
    problem = not (rule["shipped"] or rule["armed"]) and rule["unarmed_because"]
    wait = duration(rule["for_seconds"]) if rule["for_seconds"] else ""
    return (
        rule["id"],
        rule["risk"] if rule["enabled"] else "off",
        "" if rule["limit"] is None else f"{rule['limit']:g}",
        wait,
        str(len(rule["armed"])),
        problem or lacking,
    )


def _line(place: dict[str, Any]) -> tuple[str, str, str]:
    if "why" in place:
        return place["device"], place["attribute"], f"lacks {place['input']}: {place['why']}"
    others = list(place["inputs"].items())[1:]
    inputs = (f"{name} = {'' if device == place['device'] else f'{device} '}{key}" for name, (device, key) in others)
    return place["device"], place["attribute"], ", ".join(["armed", *inputs])


def _nowhere(found: list[dict[str, Any]], rule: str | None) -> str:
    return f"It is armed nowhere: {found[0]['unarmed_because']}." if rule else "No rule applies to this device."


def _test(chosen: list[Rule], settings: Settings, as_json: bool) -> None:
    from quadwatch.backtest.examples import fires

    results = []
    for rule in chosen:
        for number, example in enumerate(rule.written.examples, 1):
            try:
                fired = fires(rule, example, settings)
            except ValueError as error:
                raise UsageError(f"example {number} of {rule.id}: {error}") from None
            results.append({"rule": rule.id, "example": number, "fired": fired, "passed": fired == example.fires})
    if not results:
        raise UsageError("there are no examples to run; a rule that you add or change has only those that you give it")
    if as_json:
        print_json(results)
    else:
        rows = (
            (
                each["rule"],
                each["example"],
                "fired" if each["fired"] else "did not fire",
                "passed" if each["passed"] else "FAILED",
            )
            for each in results
        )
        print_table(("Rule", "Example", "It", "Result"), rows)
    if failed := sum(not each["passed"] for each in results):
        raise QuadwatchError(f"{failed} of {len(results)} examples failed")
