"""`make ui`: print the links to the tables of runs, and serve MLflow's UI on the same store."""

import argparse
import os
import sys

from modeling.errors import UserError
from thenwhat.environment import NO_TELEMETRY, QUIET

MAX_LINKS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `mlflow ui`.")
    parser.add_argument("-p", "--port", type=int, default=os.environ.get("MLFLOW_PORT") or 5000)
    arguments, rest = parser.parse_known_args()
    environment = NO_TELEMETRY | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"} | os.environ
    os.environ.update(QUIET | environment)
    import mlflow

    from pipelines.tracking import connect
    from pipelines.tracking.links import is_server, runs_table_url
    from pipelines.tracking.local import database_file

    try:
        database = database_file()  # One that exists may be read-only.
        client = connect(must_exist=not database or database.exists())
        experiments = client.search_experiments(max_results=MAX_LINKS)
    except UserError as error:
        parser.exit(2, f"thenwhat: error: {error}\n")
    for experiment in experiments:
        link = runs_table_url(experiment.experiment_id, arguments.port)
        print(f"Runs of {experiment.name}: {link}", flush=True)
    if not is_server(uri := mlflow.get_tracking_uri()):
        command = [sys.executable, "-m", "mlflow", "ui", "--host=127.0.0.1", "--workers=1"]
        # Not as a flag, which every account could read, with a database's password in it.
        environment["MLFLOW_BACKEND_STORE_URI"] = uri
        os.execve(sys.executable, [*command, f"--port={arguments.port}", *rest], environment)


if __name__ == "__main__":
    main()
