"""The real MLflow UI in headless Chromium, which can look up no host."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from benchmarks.serving import HOST, listening
from tests.support import with_scripts_on_path

NAMES = (os.environ.get("THENWHAT_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
OFFLINE = ["--disable-quic", f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"]

needs_chromium = pytest.mark.skipif(
    not CHROMIUM, reason="no Chromium is on PATH, and THENWHAT_CHROMIUM names none"
)


@contextmanager
def mlflow_ui(store_uri, folder):
    command = ["mlflow", "ui", "--workers=1", f"--backend-store-uri={store_uri}"]
    environment = with_scripts_on_path() | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with listening(command, folder / "ui.log", environment) as port, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(
            base_url=f"http://{HOST}:{port}", viewport={"width": 1400, "height": 900}
        )
        page.set_default_timeout(120_000)
        yield page
        browser.close()


def open_report(page, run_name):
    """By clicks from the list of runs. Returns the frame that shows it."""
    page.goto("/#/experiments/0/runs")
    page.get_by_role("link", name=run_name, exact=True).first.click()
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
