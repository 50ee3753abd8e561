import json
from typing import Any

import click

from quadwatch.cli import options
from quadwatch.cli.client import json_option, print_json, print_table
from quadwatch.domain.errors import UsageError
from quadwatch.settings.load import load_with_sources


@click.command("check-config")
@json_option
@options.config
def check_config(as_json: bool, **flags: Any) -> None:
    """Check the settings, and show each one's value and where it was set. Secrets are hidden."""
    try:
        settings, sources = load_with_sources(**flags)
    except UsageError as error:
        if as_json:
            print_json({"valid": False, "problems": str(error).split("\n")})
        raise
    values = settings.model_dump(mode="json", by_alias=True) | {"holidays": sorted(map(str, settings.holidays))}
    if as_json:
        print_json({"valid": True, "settings": values, "sources": sources})
    else:
        rows = ((name, sources.get(name, "default"), _shown(value)) for name, value in values.items())
        print_table(("Setting", "From", "Value"), rows)
        click.echo("The settings are valid.", err=True)


def _shown(value: Any) -> str:
    if isinstance(value, list) and len(value) > 10:
        return f"{_shown(value[:10])} and {len(value) - 10} more"
    return value if isinstance(value, str) else "" if value in (None, [], {}) else json.dumps(value, ensure_ascii=False)
