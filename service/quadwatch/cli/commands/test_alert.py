import click

from quadwatch.cli.client import Api, json_option, print_json, print_table, with_api
from quadwatch.domain.errors import UsageError
from quadwatch.domain.names import printable


@click.command("test-alert")
@click.option("--route", metavar="NAME", help="Send it only to this route's receivers, those of its escalation too.")
@click.option("--who", is_flag=True, help="Send nothing; say who would get an incident. The next options imply it.")
@click.option("--incident", metavar="ID", help="A stored incident.")
@click.option("--building", help="The building of an imagined incident.")
@click.option("--zone", help="Its zone.")
@click.option("--category", help="Its category, such as safety. Default: that of its kind.")
@click.option("--kind", help="Its kind. Default: limit.")
@click.option("--risk", metavar="medium|high", help="Its risk. Default: high.")
@click.option("--at", metavar="TIME", help='When it opens, such as 03:00 or "sat 14:00". Default: now.')
@json_option
@with_api
def test_alert(api: Api, route: str | None, who: bool, as_json: bool, **question: str | None) -> None:
    """Have the gateway send a high-risk test alert to the broker and every receiver. It pages as a real one does."""
    if not (who or any(value is not None for value in question.values())):
        _send(api, route, as_json)
    elif route is not None:
        raise UsageError("--route sends a test alert, and the other options only ask who would get one; give either")
    else:
        _ask(api, question, as_json)


def _send(api: Api, route: str | None, as_json: bool) -> None:
    attempts = api.post("/test-alert", route=route)
    if as_json:
        print_json(attempts)
    else:
        print_table(("Receiver", "Result"), ((each["receiver"], each["problem"] or "delivered") for each in attempts))
    if not all(each["delivered"] for each in attempts):
        raise SystemExit(1)


def _ask(api: Api, question: dict[str, str | None], as_json: bool) -> None:
    answer = api.get("/routing", **question)
    if as_json:
        print_json(answer)
        return
    place = f" in {answer['building']}" if answer["building"] else ""
    hours = "in" if answer["working_hours"] else "outside"
    what = f"A {answer['risk']}-risk {answer['category']} incident ({answer['kind']}){place}, {hours} working hours"
    if silence := answer["silence"]:
        click.echo(printable(f"{what}, would reach no one: {silence['author']} has silenced {silence['scope']}."))
    else:
        click.echo(printable(f"{what}, would reach:"))
        rows = ((each["receiver"], each["route"], each["when"]) for each in answer["recipients"])
        print_table(("Receiver", "Route", "When"), rows)
    for warning in answer["warnings"]:
        click.echo(printable(f"Warning: {warning}"), err=True)
    click.echo("Nothing was sent.", err=True)
