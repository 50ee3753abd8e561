"""Flags override variables, which override the file. No message here quotes a value: it might be a secret."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from quadwatch.domain.errors import UsageError
from quadwatch.domain.names import without_urls
from quadwatch.settings import Settings
from quadwatch.settings.broker import split_list

PREFIX = "QUADWATCH_"
NOT_SETTINGS = ("config", "url", "token")  # variables that commands read for themselves
LARGEST_FILE = 1 << 22
# Kubernetes sets these for a service that is named quadwatch.
_SERVICE_LINK = re.compile(r"\w*_(SERVICE_HOST=|SERVICE_PORT|PORT_\d+_(TCP|UDP)|PORT=(tcp|udp)://)")


class _Variables(BaseSettings, Settings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True)


def load(config: Path | None = None, **flags: Any) -> Settings:
    return load_with_sources(config, **flags)[0]


def load_with_sources(config: Path | None = None, **flags: Any) -> tuple[Settings, dict[str, str]]:
    """The settings and, for each that is not a default, where it was set."""
    written, variables = _read(config) if config else {}, _variables()
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    sources = (
        dict.fromkeys(written, str(config))
        | {name: PREFIX + name.upper() for name in variables}
        | {name: "--" + name.replace("_", "-") for name in given}
    )
    problems = list(_unknown_variables())
    try:
        settings = Settings.model_validate(_merge(written, variables) | given)
    except ValidationError as error:
        problems += dict.fromkeys(_describe(problem, sources) for problem in error.errors())
    if problems:
        raise UsageError("\n".join(problems))
    return settings, sources


def _read(config: Path) -> dict[str, Any]:
    try:
        if config.stat().st_size > LARGEST_FILE:
            raise UsageError(f"{config} is too large for a settings file; the limit is {LARGEST_FILE >> 20} MiB")
        table = tomllib.loads(config.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read the settings in {config}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"{config} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        hint = 'Each line is name = "value", with plain spaces, and straight quotes around text'
        raise UsageError(f"{config} is not valid TOML: {error}. {hint}") from None
    written: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name in written:
            raise UsageError(f"{config}: {name} is set twice")
        written[name] = _beside(config.absolute().parent, name, value)
    return written


def _beside(folder: Path, name: str, value: Any) -> Any:
    """A relative path in the file means beside the file, wherever the command is run."""

    def placed(item: Any) -> Any:
        if isinstance(item, str) and (name != "holidays" or item.lower().endswith((".ics", ".ical"))):
            return str(folder / os.path.expanduser(item))  # noqa: PTH111 - pathlib's raises on an unknown user
        return item

    if name == "holidays":
        value = split_list(value) if not str(value).startswith("[") else value
    elif name not in Settings.model_fields or Path not in _types(Settings.model_fields[name].annotation):
        return value
    return [placed(item) for item in value] if isinstance(value, list) else placed(value)


def _variables() -> dict[str, Any]:
    try:
        return EnvSettingsSource(_Variables)()
    except SettingsError as error:
        name = re.search(r'field "(\w+)"', str(error))
        raise UsageError(f"{PREFIX}{name[1].upper() if name else '*'}: expected JSON") from None


def _unknown_variables() -> Iterator[str]:
    known = [*Settings.model_fields, *NOT_SETTINGS]
    for variable, value in sorted(os.environ.items()):
        name = variable.removeprefix(PREFIX).lower().partition("__")[0]
        if variable.startswith(PREFIX) and name not in known and not _SERVICE_LINK.match(f"{variable}={value}"):
            yield f"{variable} is not a setting; the nearest is {PREFIX}{_nearest(name, known).upper()}"


def _describe(problem: ErrorDetails, sources: dict[str, str]) -> str:
    path, message = problem["loc"], problem["msg"].removeprefix("Value error, ")
    source = sources.get(str(path[0]), "the defaults") if path else "the settings"
    name = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in path)
    name = without_urls(name.removeprefix("."))
    if problem["type"] == "extra_forbidden":
        return f"{source}: {name} is not a setting; {_advice(path, problem['input'])}"
    if problem["type"] == "too_short" and problem.get("ctx", {}).get("actual_length") == 0:
        message = "needs at least one valid item"
    if problem["type"] == "tuple_type" and isinstance(problem["input"], dict) and not source.startswith(PREFIX):
        message = f"there may be several, so write [[{name}]] with two brackets"
    is_named_by_source = len(path) < 2 and source.startswith((PREFIX, "--"))
    return f"{source}: {message}" if is_named_by_source or not name else f"{source}: {name}: {message}"


def _advice(path: Sequence[str | int], value: Any) -> str:
    *tables, name = path
    if tables and name in Settings.model_fields:
        return "move it above the first [table] line"
    if not tables and isinstance(value, dict) and value and value.keys() <= Settings.model_fields.keys():
        return f"remove the [{name}] line, as its settings stand at the top of the file"
    if tables[:1] == ["rules"] and name in ("id", "inputs", "when"):
        return "here [[rules]] is for topics; put this rule in a file of its own, and name that in rules_file"
    model: type[BaseModel] = Settings
    for table in tables:
        if field := model.model_fields.get(str(table)):
            inner = [
                kind for kind in _types(field.annotation) if isinstance(kind, type) and issubclass(kind, BaseModel)
            ]
            model = inner[0] if inner else model
    return f"the nearest is {_nearest(str(name).lower(), (f.alias or key for key, f in model.model_fields.items()))}"


def _nearest(name: str, known: Iterable[str]) -> str:
    return get_close_matches(name, list(known), 1, 0)[0]


def _types(annotation: Any) -> list[Any]:
    return [annotation, *(kind for argument in get_args(annotation) for kind in _types(argument))]


def _merge(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    tables = {
        k: _merge(below[k], v) for k, v in above.items() if isinstance(v, dict) and isinstance(below.get(k), dict)
    }
    return below | above | tables
