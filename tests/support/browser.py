"""The system's Chromium, kept off the network."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from quadwatch.console.login import login_link
from quadwatch.domain.accounts import Account

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is not installed; .ci/run installs it"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[*QUIET, "--disable-gpu"], timeout=120_000)
        try:
            yield browser
        finally:
            browser.close()


def enter(page, site, address="", operator="ada", role="admin"):
    """Logs in, and opens the page at `#/<address>`."""
    page.goto(f"{login_link(site.settings, site.url, Account(operator, role))}#/{address}")
    expect(page.locator("main[aria-busy=false]")).to_be_visible()


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).first.click()


def visit(page, name):
    tabs = page.get_by_role("navigation")
    if (tab := tabs.get_by_role("link", name=name)).is_visible():
        tab.click()
    else:
        tabs.get_by_role("link", name="More").click()
        page.locator("a.choice", has=page.get_by_text(name, exact=True)).click()
    expect(page.locator("nav [aria-current]")).to_have_text(name)
    expect(page.locator("main[aria-busy=false] h1")).to_be_visible()


def refresh(page):
    """Without waiting for the next one that is due."""
    page.evaluate("dispatchEvent(new Event('visibilitychange'))")
