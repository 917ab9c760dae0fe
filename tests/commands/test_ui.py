"""The real MLflow UI, in a browser."""

import re

import pytest

from tests.browser import mlflow_ui, needs_chromium, open_report, set_alias
from tests.support import TINY


@needs_chromium
@pytest.mark.slow(reason="starts MLflow's UI and a browser")
def test_printed_links_lead_to_the_report_and_a_champion_picked_there_predicts(
    thenwhat, store, tmp_path, monkeypatch
):
    with mlflow_ui(tmp_path) as (port, visit):
        monkeypatch.setenv("MLFLOW_PORT", str(port))
        trainings = [
            thenwhat("train", *TINY, "--name=browsed", f"--seed={seed}", "--json")
            for seed in (1, 2)
        ]
        first, second = (training.json for training in trainings)
        store.update_run(second["run_id"], name="the one to read")

        page = visit(re.search(r"Runs of Default: (\S+)", (tmp_path / "ui.log").read_text())[1])
        page.get_by_role("row").get_by_role("link", name="the one to read").wait_for()
        page.close()

        page = visit(re.search(r"http://\S+", trainings[1].err)[0])
        page.get_by_text(second["run_id"]).first.wait_for()
        report = open_report(page)
        report.get_by_role("img", name="Training loss").wait_for()
        # Markers refer to a shape elsewhere in the page, which the UI's frame must allow.
        assert report.locator("use").first.evaluate("marker => marker.getBBox().height") > 0
        shown = report.locator("body").inner_text()
        set_alias(page, "browsed", 1, "champion")
    assert second["run_id"] in shown and f"{second['metrics']['valid/accuracy']:.1%}" in shown

    def answer(model):
        words = ["--context=The kite rose.", "--ending=It fell.", "--ending=She ate a cake."]
        return thenwhat("predict", "--model", model, *words).json

    champion = answer("models:/browsed@champion")
    assert champion == answer(first["model_uri"]) != answer(second["model_uri"])
