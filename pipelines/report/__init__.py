"""Self-contained HTML pages: blocks and charts for any page, and the report of a run."""

from pipelines.protocols import Predictor
from pipelines.results import Result

REPORT = "report.html"


def log_report(predictor: Predictor, result: Result, title: str) -> None:
    """In the active run, of a result that its task has diagnosed."""
    # Late, so that a page of another kind, or a served model, imports none of this.
    import mlflow

    from pipelines.report.run import run_report

    run = mlflow.active_run()
    assert run, "a report belongs to a run"
    mlflow.log_text(run_report(predictor, result, title, run.info.run_id), REPORT)
