import click

from quadwatch.cli.client import Api, json_option, print_json, print_table, with_api


@click.command("test-alert")
@json_option
@with_api
def test_alert(api: Api, as_json: bool) -> None:
    """Have the gateway send a high-risk test alert to the broker and every receiver. It pages as a real one does."""
    attempts = api.post("/test-alert")
    if as_json:
        print_json(attempts)
    else:
        print_table(("Receiver", "Result"), ((each["receiver"], each["problem"] or "delivered") for each in attempts))
    if not all(each["delivered"] for each in attempts):
        raise SystemExit(1)
