import click

from quadwatch.cli.client import Api, json_option, print_json, print_table, with_api
from quadwatch.domain.names import printable


@click.group()
def model() -> None:
    """See why each model was promoted or refused; retrain, or roll back."""


@model.command("list")
@json_option
@with_api
def list_runs(api: Api, as_json: bool) -> None:
    """List the training runs, newest first."""
    runs = api.get("/models")
    if as_json:
        print_json(runs)
    elif runs:
        rows = [
            (r["name"], r["time"], "in use" if r["in_use"] else r["outcome"], r["cause"], r["reason"]) for r in runs
        ]
        print_table(("Model", "Trained", "Outcome", "Trained because", "Why this outcome"), rows)
    else:
        click.echo("No model yet. The online detectors judge alone until there are about four days of history.")
    if not as_json:
        activity = api.get("/models/activity")
        for each in activity["training"][:1]:
            click.echo(printable(f"Training since {each['since']}: {each['cause']}"))
        for each in activity["rollbacks"][:5]:
            click.echo(printable(f"{each['author']} went back to {each['model']} at {each['time']}: {each['reason']}"))


@model.command()
@click.argument("name")
@json_option
@with_api
def show(api: Api, name: str, as_json: bool) -> None:
    """Show one training run, with its figures."""
    run = next((run for run in api.get("/models") if run["name"] == name), None)
    if run is None:
        raise click.ClickException(f"there is no model {name!r}; `quadwatch model list` names them")
    if as_json:
        print_json(run)
        return
    figures = {key: f"{value:.4g}" if isinstance(value, float) else value for key, value in run.pop("figures").items()}
    print_table(("Field", "Value"), [(key.replace("_", " "), str(value)) for key, value in (run | figures).items()])


@model.command()
@click.option("--reason", help="Kept with the run.")
@with_api
def retrain(api: Api, reason: str | None) -> None:
    """Train a candidate now. It must still beat the model in use."""
    api.post("/models/retrain", reason=reason)
    click.echo("Training was requested. `quadwatch model list` shows the outcome when it ends.")


@model.command()
@click.argument("name", required=False)
@click.option("--reason", help="Kept in the audit log.")
@with_api
def rollback(api: Api, name: str | None, reason: str | None) -> None:
    """Go back to NAME, or to the model before the one in use."""
    click.echo(f"{api.post('/models/rollback', model=name, reason=reason)['name']} is now in use.")
