import pytest
from playwright.sync_api import expect

from quadwatch.runtime import queries
from support.browser import DESKTOP, chromium
from support.console import Site

expect.set_options(timeout=60_000)


@pytest.fixture(autouse=True)
def fresh_copies(monkeypatch):
    monkeypatch.setattr(queries, "FRESH_FOR", 0)
    monkeypatch.setattr(queries, "PATIENCE", 10)


@pytest.fixture
def site(tmp_path, broker):
    with Site(broker, tmp_path / "data") as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a breach of the content policy, or a request to another host."""
    faults = []
    with browser.new_context(viewport=DESKTOP) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
    assert faults == []
