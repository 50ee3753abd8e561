"""Flags override variables, which override the file."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from quadwatch.domain.errors import UsageError
from quadwatch.settings import Settings


class _Variables(BaseSettings, Settings):
    model_config = SettingsConfigDict(env_prefix="QUADWATCH_", env_nested_delimiter="__", env_ignore_empty=True)


def load(config: Path | None = None, **flags: Any) -> Settings:
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    try:
        return Settings.model_validate(_merge(_read(config), EnvSettingsSource(_Variables)()) | given)
    except SettingsError as error:
        raise UsageError(str(error)) from None
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
        raise UsageError("\n".join(problems)) from None


def _read(config: Path | None) -> dict[str, Any]:
    try:
        return tomllib.loads(config.read_text(encoding="utf-8-sig")) if config else {}
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read the settings in {config}: {error}") from None


def _merge(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    tables = {
        k: _merge(below[k], v) for k, v in above.items() if isinstance(v, dict) and isinstance(below.get(k), dict)
    }
    return below | above | tables
