"""A sweep's time against its trials' own, divided by the workers.

python -m benchmarks.sweep_overhead --trials 16 --steps 145
"""

import argparse
import contextlib
import os
import tempfile
from pathlib import Path

import yaml

import thenwhat
from thenwhat.cli import ENVIRONMENT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=16)
    parser.add_argument("--steps", type=int, default=145, help="aim at 20 seconds a trial")
    parser.add_argument("--encoder", default="all-MiniLM-L6-v2")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ.update(ENVIRONMENT, MLFLOW_TRACKING_URI=f"sqlite:///{scratch}/mlflow.db")
        measure(arguments.trials, arguments.steps, arguments.encoder)


def measure(trials: int, steps: int, encoder: str) -> None:
    from pipelines import tracking
    from pipelines.cluster.connection import OWN

    # The sample's epoch is four steps, and each ends in a validation and a report to the driver.
    settings = {"encoder.name": encoder, "training.steps": steps, "model.hidden_size": 500}
    rates = {"training.learning_rate": {"log-uniform": [1e-4, 1e-3]}}
    Path("space.yaml").write_text(yaml.safe_dump({"parameters": rates, "trials": trials}))
    job = {"preset": "cloze/gru", "data": "sample", "settings": settings}
    result = thenwhat.tune("space.yaml", **job, ray_address=OWN, cpus_per_trial=1)

    client = tracking.connect()
    parent = client.get_run(result.run_id)
    runs = tracking.children(client, parent)
    workers = len({run.data.tags["process"] for run in runs})
    own = sum(run.data.metrics["time/fit_seconds"] for run in runs)
    first, last = min(run.info.start_time for run in runs), max(run.info.end_time for run in runs)
    span, whole = (last - first) / 1000, parent.data.metrics["time/trials_seconds"]
    print(f"{len(runs)} trials of {own / len(runs):.1f} s of their own, on {workers} workers")
    print(f"first start to last end: {span:.1f} s, {span / (own / workers):.3f} times their own")
    print(f"with the workers' start: {whole:.1f} s, {whole / (own / workers):.3f} times their own")


if __name__ == "__main__":
    main()
