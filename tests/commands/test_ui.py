"""The real MLflow UI, in a browser."""

import mlflow

from pipelines.tracking.links import run_url, runs_table_url, ui_address
from tests.browser import mlflow_ui, needs_chromium, open_report, set_alias
from tests.support import TINY


@needs_chromium
def test_a_champion_picked_in_the_ui_is_the_one_that_predicts(thenwhat, store, tmp_path):
    first, second = (
        thenwhat("train", *TINY, "--name=browsed", f"--seed={seed}", "--json").json
        for seed in (1, 2)
    )
    store.update_run(second["run_id"], name="the one to read")
    with mlflow_ui(mlflow.get_tracking_uri(), tmp_path) as page:
        report = open_report(page, "the one to read")
        report.get_by_role("heading", name="Learning curves").wait_for()
        shown = report.locator("body").inner_text()
        table, link = runs_table_url("0"), run_url(store.get_run(second["run_id"]))
        page.goto(table.removeprefix(ui_address()))
        page.get_by_role("link", name="the one to read").wait_for()
        page.goto(link.removeprefix(ui_address()))
        page.get_by_text(second["run_id"]).first.wait_for()
        set_alias(page, "browsed", 1, "champion")
    assert second["run_id"] in shown and f"{second['metrics']['valid/accuracy']:.1%}" in shown

    def answer(model):
        words = ["--context=The kite rose.", "--ending=It fell.", "--ending=She ate a cake."]
        return thenwhat("predict", "--model", model, *words).json

    champion = answer("models:/browsed@champion")
    assert champion == answer(first["model_uri"]) != answer(second["model_uri"])
