import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from quadwatch.domain.events import Link, Loss
from quadwatch.domain.times import DAY, HOUR
from quadwatch.settings.load import load
from support.console import Hook, Site, run
from support.processes import GatewayProcess, wait_for
from support.threaded import logged, stored_values
from support.traffic import merged, message, times

BOX = "campus/alder/101/box"
LIMIT = '[[hard_limits]]\nattribute = "level"\nmax = {}\n'


def reading(site, config):
    flags = {name: getattr(site.settings, name) for name in ("broker", "data_dir", "listen", "timezone")}
    site.assembly.configuration.read = partial(load, config, **flags)


def test_reloads_lose_no_message_and_repeat_none(broker, peer, tmp_path):
    with Site(broker, tmp_path / "data") as site, ThreadPoolExecutor(1) as pool:
        reloads, sent = pool.submit(lambda: [site.post("/reload") for _ in range(5)]), 0
        while not reloads.done() or sent < 100:
            peer.publish(BOX, {"level": sent})
            sent += 1
        reloads.result()
        site.wait_for_value(sent - 1)
        assert stored_values(site.data_dir) == list(range(sent))
        assert site.pipeline.site.devices[BOX].messages == sent
        assert not logged(site.data_dir, Loss)
        assert [link.up for link in logged(site.data_dir, Link)] == [True]


def test_a_reload_reaches_the_pipeline_the_receivers_and_the_audit_log(broker, tmp_path):
    config = tmp_path / "site.toml"
    with Site(broker, tmp_path / "data", hard_limits=[]) as site, Hook() as hook:
        reading(site, config)
        config.write_text(f'webhook = "{hook.url}"\nprefix = "other"\n{LIMIT.format(5)}')
        result = site.run("reload", "--json")
        done = json.loads(result.stdout)
        assert (sorted(done["changed"]), done["need_restart"]) == (["hard_limits", "webhook"], ["prefix"])
        assert "A restart is needed to change prefix" in result.stderr
        assert site.assembly.settings.prefix == "quadwatch"
        site.hear(BOX, {"level": 9})
        assert "level 9" in json.dumps(hook.wait(1))
        (entry,) = [entry for entry in site.get("/audit") if entry["kind"] == "reload"]
        assert "webhook" in str(entry)
        assert hook.url not in str(entry)


def test_a_bad_file_is_refused_and_the_old_settings_stay(broker, tmp_path):
    config = tmp_path / "site.toml"
    with Site(broker, tmp_path / "data") as site:
        reading(site, config)
        for text, cause in [(None, "cannot read"), ("[[hard_limits", "not valid TOML"), ("sensitivty = 1", "nearest")]:
            text and config.write_text(text)
            assert cause in site.run("reload", expect=2).stderr
            assert "the old ones stay" in site.run("status").stdout
        assert site.incident(BOX)["kind"] == "limit"
        config.write_text("")
        assert site.post("/reload")["problems"] == []


def test_a_reload_applies_an_edited_inventory_and_refuses_a_missing_one(broker, tmp_path):
    config, sheet = tmp_path / "site.toml", tmp_path / "devices.csv"
    config.write_text('inventory = "devices.csv"')
    sheet.write_text(f"device,name\n{BOX},Old box\n")
    with Site(broker, tmp_path / "data", hard_limits=[], inventory=sheet) as site:
        reading(site, config)
        site.hear(BOX, {"level": 1})
        sheet.write_text(f"device,name\n{BOX},Vaccine fridge\n")
        assert site.post("/reload")["changed"] == ["inventory"]
        sheet.unlink()
        assert "devices.csv" in site.run("reload", expect=2).stderr
        assert "Vaccine fridge" in site.ask(lambda: site.pipeline.inventory.title(BOX))


def test_status_shows_a_limit_that_matches_nothing(broker, tmp_path):
    past = [message(at, BOX, {"heat": 1}) for at in times(0.1, start=time.time() - 3 * HOUR)]
    with Site(broker, tmp_path / "data").learn(past) as site:
        assert "hard_limits[2] watches nothing: no device has sent damp" in wait_for(
            lambda: site.assembly.configuration.problems and site.run("status").stdout
        )


def with_a_silent_box(site):
    start = time.time() - 3 * DAY - 4 * HOUR
    box = [message(at, BOX, {"level": 1}) for at in times(3, start=start)]
    return site.learn(merged(box, [message(at, "hall", {"n": 1}) for at in times(3.15, start=start)]))


def is_unwatched(site):
    (incident,) = site.get("/incidents", device=BOX, limit=1)
    return incident["conditions"][0]["ending"] == "the settings no longer watch for it"


def test_muting_by_a_reload_ends_what_is_open(broker, tmp_path):
    (config := tmp_path / "site.toml").write_text(f'[[tuning]]\ndevice = "{BOX}"\nalerts = "never"')
    with with_a_silent_box(Site(broker, tmp_path / "data")) as site:
        assert site.get("/incidents", device=BOX, status="firing")
        reading(site, config)
        site.post("/reload")
        assert is_unwatched(site)


def test_muting_by_a_restart_ends_what_is_open(broker, tmp_path):
    with with_a_silent_box(Site(broker, tmp_path / "data")) as site:
        assert site.get("/incidents", device=BOX, status="firing")
    with Site(broker, tmp_path / "data", tuning=[{"device": BOX, "alerts": "never"}]) as site:
        wait_for(lambda: is_unwatched(site))


def test_sighup_reloads_and_never_kills(broker, peer, tmp_path):
    (config := tmp_path / "site.toml").write_text("")
    with GatewayProcess(broker.url, tmp_path / "data", "--config", config) as gateway:
        for text, said in [("nonsense", "the old ones stay"), (LIMIT.format(5), "changed: hard_limits")]:
            config.write_text(text)
            gateway.process.send_signal(signal.SIGHUP)
            wait_for(lambda said=said: said in gateway.log())
        peer.publish(BOX, {"level": 9})
        assert wait_for(peer.alerts)[0]["kind"] == "limit"
        run("reload", "--data-dir", gateway.data_dir)
        assert gateway.stop() == 0
