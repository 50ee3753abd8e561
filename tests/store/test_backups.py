import pytest

from quadwatch.domain.errors import QuadwatchError
from quadwatch.store import backups
from quadwatch.store.database import FILE_NAME
from support.blaster import send
from support.engines import feed, learn, numeric_state, opened_engine
from support.processes import quadwatch
from support.threaded import GatewayThread, stored_values
from support.traffic import climate

TRAFFIC = climate("campus/a/1/climate", 2)


def test_a_running_gateway_is_backed_up_and_its_copy_takes_over(tmp_path, broker, caplog):
    backup, restored = tmp_path / "nightly.qw", tmp_path / "restored"
    learn(tmp_path / "data", TRAFFIC)
    with GatewayThread(broker.url, tmp_path / "data") as live:
        send(broker, [-1])
        live.wait_for_value(-1)
        quadwatch("backup", backup, "--data-dir", live.data_dir)
    send(broker, [-2])  # waits at the broker for whoever has the session

    quadwatch("restore", backup, "--data-dir", restored)
    with GatewayThread(broker.url, restored) as copy:
        copy.wait_for_value(-2)
    assert stored_values(restored) == [*stored_values(live.data_dir), -2]
    assert "cannot be used" not in caplog.text
    assert not any(path.stat().st_mode & 0o077 for path in (backup, restored, *restored.iterdir()))


def test_a_backup_holds_one_moment_while_the_gateway_writes_and_replaces_its_checkpoints(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(backups, "PAGES_AT_ONCE", 2)
    later = iter(TRAFFIC[200:])

    def go_on(_):
        feed(engine, [next(later)])
        engine.checkpoint()

    with opened_engine(tmp_path / "data") as engine:
        feed(engine, TRAFFIC[:100])
        engine.checkpoint()
        feed(engine, TRAFFIC[100:200])
        then = numeric_state(engine)
        backups.create(tmp_path / "data", tmp_path / "backup", go_on)
        assert numeric_state(engine) != then
    backups.restore(tmp_path / "backup", tmp_path / "restored")
    with opened_engine(tmp_path / "restored") as engine:
        assert numeric_state(engine) == then
    assert not caplog.text


def test_nothing_is_replaced_and_nothing_half_is_left(tmp_path):
    data, backup, empty = tmp_path / "data", tmp_path / "backup", tmp_path / "empty"
    learn(data, TRAFFIC)
    backups.create(data, backup)
    (tmp_path / "cut").write_bytes(backup.read_bytes()[:30_000])
    (tmp_path / "text").write_text("hello\n" * 100)
    for action, source, target, complaint in [
        (backups.create, data, backup, "never replaces"),
        (backups.create, empty, tmp_path / "other", "holds no Quadwatch data"),
        (backups.create, data, empty / "other", "No such file"),
        (backups.restore, backup, data, "already holds data"),
        (backups.restore, tmp_path / "cut", empty, "damaged"),
        (backups.restore, tmp_path / "text", empty, "not made by"),
        (backups.restore, data / FILE_NAME, empty, "not made by"),
    ]:
        with pytest.raises(QuadwatchError, match=complaint):
            action(source, target)
    assert {path.name for path in tmp_path.iterdir()} == {"data", "backup", "cut", "text"}
