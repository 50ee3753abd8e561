import re
import time
from contextlib import closing
from typing import Any

import click

from quadwatch.cli import options
from quadwatch.cli.client import json_option, print_json, print_table
from quadwatch.domain.accounts import ACCESS_ROLES, AccessRole, Account, is_reserved
from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.domain.times import iso
from quadwatch.settings.load import load
from quadwatch.store import credentials


@click.command()
@click.argument("name", required=False)
@click.option("--role", type=click.Choice(ACCESS_ROLES), help="Default: that of NAME's present token, or operator.")
@click.option("--revoke", is_flag=True, help="End NAME's token and browser sessions.")
@json_option
@options.data_dir
@options.config
def token(name: str | None, role: AccessRole | None, revoke: bool, as_json: bool, **flags: Any) -> None:
    """Make a token for the operator NAME, in place of any earlier one. With no NAME, list the operators."""
    if revoke and not name:
        raise UsageError("name the operator whose token should end")
    if role and (revoke or name is None):
        raise UsageError("--role is for making a token: name its operator, without --revoke")
    if name is not None and not revoke and (is_reserved(name) or not re.fullmatch(r"\w[\w.@-]{0,63}", name)):
        raise UsageError("a name is up to 64 letters, digits and . _ - @; `gateway` and `...@local` are taken")
    folder = load(**flags).data_dir
    with closing(credentials.open_beside_gateway(folder)) as db:
        holders = credentials.operators(db)
        if name is None:
            listed = [
                {"operator": who.name, "role": who.role, "created_at": iso(int(at))} for who, at in holders.items()
            ]
            rows = ([*row.values()] for row in listed)
            print_json(listed) if as_json else print_table(("Operator", "Role", "Since"), rows)
        elif revoke:
            if not credentials.revoke(db, name):
                raise QuadwatchError(f"{name} has no token in {folder}")
            print_json({"operator": name, "revoked": True}) if as_json else click.echo(f"Revoked {name}'s token.")
        else:
            role = role or next((who.role for who in holders if who.name == name), "operator")
            secret = credentials.issue(db, "token", Account(name, role), time.time())
            click.echo(f"A token for {name} as {role}, for the gateway in {folder}. It is shown only once.", err=True)
            print_json({"operator": name, "role": role, "token": secret}) if as_json else click.echo(secret)
