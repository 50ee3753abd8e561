import click

from quadwatch.cli.client import Api, json_option, print_done, print_list, with_api
from quadwatch.domain.errors import UsageError

PAGE = 10_000


@click.command()
@click.argument("words", nargs=-1)
@click.option("--zone", help="Only this zone and those below it.")
@click.option("--state", type=click.Choice(["high", "medium", "learning", "ready"], case_sensitive=False))
@click.option("--retire", metavar="DEVICE", help="Forget a device that is gone.")
@click.option("--relearn", metavar="DEVICE", help="Learn a replaced or moved device afresh.")
@click.option("--merge", metavar="DEVICE", help="Join a renamed or replaced device to the one given with --into.")
@click.option("--into", metavar="DEVICE", help="The present name.")
@json_option
@with_api
def devices(
    api: Api,
    words: tuple[str, ...],
    zone: str | None,
    state: str | None,
    retire: str | None,
    relearn: str | None,
    merge: str | None,
    into: str | None,
    as_json: bool,
) -> None:
    """List the devices whose names hold all WORDS: ready or learning, and why."""
    if merge or into:
        if not (merge and into) or words or zone or state or retire or relearn:
            raise UsageError("--merge takes the old name and --into the present one, and nothing else goes with them")
        print_done(as_json, api.post("/inventory/merge", device=merge, into=into), f"{merge} goes on as {into}.")
        return
    if name := retire or relearn:
        if words or zone or state or (retire and relearn):
            raise UsageError("--retire and --relearn each take one device's whole name, and nothing else")
        done = api.post("/devices/retire" if retire else "/devices/relearn", name=name)
        said = f"Retired {name}." if retire else f"{name} is learned afresh from its next message."
        if erased := (done or {}).get("labels_erased"):
            said += f" Its {erased} labels were erased."
        print_done(as_json, done, said)
        return
    found: list[dict[str, object]] = []
    while page := api.get("/devices", search=" ".join(words), zone=zone, state=state, limit=PAGE, offset=len(found))[
        "devices"
    ]:
        found += page
    if_none = "No device matches." if words or zone or state else "No device has been heard yet."
    print_list(as_json, found, if_none, {"Device": "name", "State": "state", "Last seen": "last_seen", "Why": "why"})
