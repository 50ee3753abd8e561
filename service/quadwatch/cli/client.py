"""How commands talk to a running gateway."""

import getpass
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from operator import itemgetter
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click
import httpx
from rich.console import Console
from rich.table import Table
from rich.text import Text

from quadwatch.cli import options
from quadwatch.console import local
from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.domain.names import printable
from quadwatch.settings.load import load

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
Columns = dict[str, str | Callable[[Any], object]]


class Api:
    """Paths are below /api/v1. Any failure is a QuadwatchError that says what to do."""

    def __init__(self, url: str, headers: dict[str, str], use_proxy: bool = False) -> None:
        self.url, self._headers, self._use_proxy = url.rstrip("/"), headers, use_proxy

    def get(self, path: str, **query: Any) -> Any:
        return self._call("GET", path, params={name: value for name, value in query.items() if value is not None})

    def post(self, path: str, /, **body: Any) -> Any:
        return self._call("POST", path, json={name: value for name, value in body.items() if value is not None})

    def delete(self, path: str, **query: Any) -> Any:
        return self._call("DELETE", path, params=query)

    def _call(self, method: str, path: str, **content: Any) -> Any:
        url = f"{self.url}/api/v1{quote(path)}"
        try:
            answer = httpx.request(method, url, headers=self._headers, timeout=60, trust_env=self._use_proxy, **content)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise QuadwatchError(f"no answer from a gateway at {self.url} ({error}); is it running?") from None
        try:
            body = answer.json() if answer.status_code != 204 else None
            if answer.is_success:
                return body
            raise (UsageError if answer.status_code in (400, 422) else QuadwatchError)(body["detail"])  # type: ignore[index]
        except (ValueError, KeyError, TypeError):
            raise QuadwatchError(f"{self.url} answered {answer.status_code}, and not as a gateway does") from None


def connect(url: str | None = None, config: Path | None = None, data_dir: Path | None = None) -> Api:
    """The token is never a flag, where `ps` would show it. The folder's key goes only to the folder's own gateway."""
    token = os.environ.get("QUADWATCH_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise UsageError("QUADWATCH_TOKEN is not a token from `quadwatch token NAME`")
    bearer = {"Authorization": f"Bearer {token}"}
    if url:
        if not token:
            raise UsageError("with --url, put a token in QUADWATCH_TOKEN; `quadwatch token NAME` makes one")
        return Api(url if "://" in url else f"http://{url}", bearer, use_proxy=url.startswith("https:"))
    folder = load(config, data_dir=data_dir).data_dir
    if (running := local.find(folder)) is None:
        raise QuadwatchError(
            f"found no running gateway in {folder}. Start one, name its folder with --data-dir as the user who "
            "runs it, or give --url and QUADWATCH_TOKEN"
        )
    own = {"Authorization": f"Bearer {running.key}", local.USER_HEADER: quote(_user())}
    return Api(running.url, bearer if token else own)


def with_api(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --url, --data-dir and --config, and passes `api` in their place. Put it nearest the function."""

    @click.option("--url", envvar="QUADWATCH_URL", metavar="URL", help="A gateway elsewhere; needs QUADWATCH_TOKEN.")
    @options.data_dir
    @options.config
    @wraps(command)
    def connected(url: str | None, config: Path | None, data_dir: Path | None, **arguments: Any) -> None:
        command(api=connect(url, config, data_dir), **arguments)

    return connected


def print_json(data: Any) -> None:
    click.echo(json.dumps(data, indent=2))


def print_list(as_json: bool, found: Any, if_none: str, columns: Mapping[str, str | Callable[[Any], object]]) -> None:
    """`columns` gives each heading its field, or a function of the item."""
    if as_json:
        print_json(found)
    elif found:
        cells = [column if callable(column) else itemgetter(column) for column in columns.values()]
        print_table(list(columns), ([cell(item) for cell in cells] for item in found))
    else:
        click.echo(if_none, err=True)


def print_done(as_json: bool, answer: Any, said: str) -> None:
    print_json(answer) if as_json else click.echo(printable(said))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells stay text: neither markup nor control characters act. In a pipe, each row is one line."""
    table = Table(box=None, pad_edge=False, show_header=any(headings))
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else printable(str(cell))) for cell in row))
    console = Console() if Console().is_terminal else Console(width=100_000)
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "owner"
