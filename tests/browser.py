"""The real MLflow UI in headless Chromium, which can look up no host."""

import os
import shutil
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from benchmarks.serving import HOST, listening
from tests.support import ROOT

NAMES = (os.environ.get("THENWHAT_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
OFFLINE = ["--disable-quic", f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"]

needs_chromium = pytest.mark.skipif(
    not CHROMIUM, reason="no Chromium is on PATH, and THENWHAT_CHROMIUM names none"
)


@contextmanager
def mlflow_ui(folder):
    """Starts what `make ui` starts. Yields its port, and a function that opens a link."""
    command = [sys.executable, "-m", "thenwhat.ui"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with listening(command, folder / "ui.log", environment) as port, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)

        def visit(link):
            """As a first visit, since the UI remembers which of its views was open."""
            address = f"http://{HOST}:{port}/"
            assert link.startswith(address)
            page = browser.new_page(base_url=address, viewport={"width": 1400, "height": 900})
            page.set_default_timeout(120_000)
            page.goto(link)
            return page

        yield port, visit
        browser.close()


def open_report(page):
    """By clicks from a run's page. Returns the frame that shows it."""
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("report.html", exact=True).first.click()
    return page.frame_locator("iframe").first


def set_alias(page, name, version, alias):
    page.goto(f"/#/models/{name}")
    row = page.get_by_role("row").filter(has=page.get_by_role("link", name=f"Version {version}"))
    row.get_by_role("button", name="Add", exact=True).click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("combobox").fill(alias)
    page.keyboard.press("Enter")
    dialog.get_by_role("heading").click()  # Closes the list of suggestions.
    dialog.get_by_role("button", name="Save aliases").click()
    dialog.wait_for(state="hidden")
