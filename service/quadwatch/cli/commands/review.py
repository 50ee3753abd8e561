import sys

import click

from quadwatch.cli.client import Api, json_option, print_json, print_table, with_api
from quadwatch.cli.commands.incidents import outcome, print_incident
from quadwatch.domain.names import printable


@click.command()
@click.option("--limit", type=click.IntRange(1, 100), default=10, help="Default: 10.")
@click.option("--ask/--list", default=None, help="Ask for a verdict on each. Default: ask on a terminal.")
@json_option
@with_api
def review(api: Api, limit: int, ask: bool | None, as_json: bool) -> None:
    """Offer the incidents whose verdict would teach most."""
    cases = api.get("/review", limit=limit)
    if as_json:
        print_json(cases)
    elif not cases:
        click.echo("Nothing to review.", err=True)
    elif not (sys.stdin.isatty() and sys.stdout.isatty() if ask is None else ask):
        rows = ((case["id"], case["risk"], case["summary"], case["why"]) for case in cases)
        print_table(("Id", "Risk", "Summary", "Why"), rows)
    else:
        for number, case in enumerate(cases, 1):
            click.echo(printable(f"{number} of {len(cases)}: {case['why']}"))
            print_incident(case)
            answer = click.prompt("Was something really wrong? (y)es, (n)o, (s)kip, (q)uit", "s", value_proc=_letter)
            if answer == "q":
                return
            if answer != "s":
                seen = {"revision": case["revision"], "instead_of": ""}
                given = api.post(f"/incidents/{case['id']}/verdict", verdict=answer == "y", **seen)
                click.echo(printable(outcome(given)))
            click.echo()


def _letter(text: str) -> str:
    for word, letter in {"yes": "y", "true": "y", "no": "n", "false": "n", "skip": "s", "quit": "q"}.items():
        if text.strip().lower() in (word, word[0]):
            return letter
    raise click.BadParameter("answer y, n, s or q")
