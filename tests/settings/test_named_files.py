"""Each file that a setting names is checked before it is read."""

import os

import pytest

from quadwatch.domain.errors import UsageError
from quadwatch.settings.load import load


@pytest.mark.parametrize(
    ("setting", "name"),
    [("rules_file", "a.toml"), ("inventory", "a.csv"), ("building_models", "a.ttl"), ("holidays", "a.ics")],
)
def test_a_pipe_and_a_huge_file_are_refused(tmp_path, setting, name):
    (config := tmp_path / "site.toml").write_text(f"{setting} = {[name] if setting.endswith('s') else name!r}")
    os.mkfifo(path := tmp_path / name)
    with pytest.raises(UsageError, match=f"{name}: it is not a file"):
        load(config)
    path.unlink()
    path.touch()
    os.truncate(path, 1 << 27)
    with pytest.raises(UsageError, match=f"{name}: it is larger than"):
        load(config)
