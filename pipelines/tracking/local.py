"""A store in a project's folder: `mlflow.db`, with the artifacts in `mlruns` beside it."""

import shlex
import sqlite3
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Experiment
from mlflow.environment_variables import MLFLOW_ALLOW_FILE_STORE
from mlflow.exceptions import MlflowException
from mlflow.utils.file_utils import local_file_uri_to_path, path_to_local_sqlite_uri
from mlflow.utils.uri import is_local_uri

from modeling.errors import UserError, require
from pipelines.disk import can_write

# The columns in which MLflow keeps absolute paths.
LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)
SAMPLED_RUNS = 3
SQLITE = "sqlite:///"


def database_file() -> Path | None:
    """Return the store's SQLite file, if it has one."""
    uri = mlflow.get_tracking_uri()
    name = unquote(uri.removeprefix(SQLITE).partition("?")[0]) if uri.startswith(SQLITE) else None
    return Path(name).absolute() if name and name != ":memory:" else None


def leave_file_store() -> None:
    """Switch from an old `mlruns` store, which MLflow refuses, to its migrated database."""
    folder = _local_path(mlflow.get_tracking_uri())
    if not folder or MLFLOW_ALLOW_FILE_STORE.get():
        return
    database = folder.with_name("mlflow.db")
    uri = path_to_local_sqlite_uri(str(database))
    require(
        any(folder.glob("*/meta.yaml")),
        f"MLflow no longer keeps a store in a folder, as in {folder}; set MLFLOW_TRACKING_URI to "
        "a server or to a database, such as sqlite:///mlflow.db",
    )
    migrate = shlex.join(["mlflow", "migrate-filestore", "--source", str(folder), "--target", uri])
    require(
        folder.name == "mlruns" and database.exists(),
        f"{folder} holds runs in MLflow's old format, which it no longer opens; convert them with "
        f"`{migrate}`" + ("" if folder.name == "mlruns" else f" and set MLFLOW_TRACKING_URI={uri}"),
    )
    mlflow.set_tracking_uri(uri)


def require_writable(path: Path) -> None:
    require(
        can_write(path),
        f"cannot record a run in {path}, which is read-only; work in a folder that you can write, "
        "or set MLFLOW_TRACKING_URI to another store",
    )


def check_artifacts(client: MlflowClient, database: Path, writing: bool) -> None:
    """Refuse a moved store: MLflow would find no model, and put new ones in the old place."""
    for old in old_artifact_roots(client, database):
        if writing or not old.exists():  # A copy can still read from its original.
            raise UserError(
                f"{database} was moved or copied here, and still looks for its models in {old}; "
                f"to keep them in {database.with_name('mlruns')}, run "
                f"`{shlex.quote(sys.executable)} -m thenwhat.relocate` in this folder"
            )
    if writing:
        require_writable(database.with_name("mlruns"))


def old_artifact_roots(client: MlflowClient, database: Path) -> set[Path]:
    """Return the `mlruns` folders that the database names, but that have moved along with it."""
    here, roots = database.with_name("mlruns"), set()
    for experiment in client.search_experiments():
        location = _local_path(experiment.artifact_location)
        if (
            location
            and location.parent.name == here.name
            and location.parent.resolve() != here.resolve()
        ):
            left_behind = not location.parents[1].exists() and not here.exists()
            if left_behind or _holds_runs_of(client, here / location.name, experiment):
                roots.add(location.parent)
    return roots


def relocate(database: Path, old: Path) -> None:
    """Point the paths under `old` at the `mlruns` beside `database`, in one transaction."""
    new = database.with_name("mlruns")
    prefixes = {f"{old}/": f"{new}/", f"{old.as_uri()}/": f"{new.as_uri()}/"}
    with closing(sqlite3.connect(database)) as connection, connection:
        for table, column in LOCATIONS:
            connection.executemany(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                [{"old": before, "new": after} for before, after in prefixes.items()],
            )


def _holds_runs_of(client: MlflowClient, folder: Path, experiment: Experiment) -> bool:
    """Return whether the folder has this experiment's runs, and not another database's."""
    for run in islice(folder.glob("[0-9a-f]" * 32), SAMPLED_RUNS):
        try:
            return bool(client.get_run(run.name).info.experiment_id == experiment.experiment_id)
        except MlflowException:
            continue
    return False


def _local_path(uri: str) -> Path | None:
    is_path = "://" not in uri or uri.startswith("file:")
    return Path(local_file_uri_to_path(uri)).absolute() if is_path and is_local_uri(uri) else None
