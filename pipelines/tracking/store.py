"""Connecting to the MLflow store, and how long to wait for it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import url2pathname

import mlflow
from filelock import FileLock
from mlflow import MlflowClient

from modeling.errors import UserError, require
from pipelines.cache import cache_root

SQLITE = "sqlite:///"
RETRIES, TIMEOUT = "MLFLOW_HTTP_REQUEST_MAX_RETRIES", "MLFLOW_HTTP_REQUEST_TIMEOUT"


def connect(must_exist: bool = False) -> MlflowClient:
    """A client of a store that is ready. `must_exist` keeps a look-up from making an empty one."""
    uri = mlflow.get_tracking_uri()
    if must_exist and uri.startswith(SQLITE):
        require(
            Path(url2pathname(uri.removeprefix(SQLITE).partition("?")[0])).exists(),
            f"there is no MLflow store at {uri}; run this in the folder where you trained, "
            "or set MLFLOW_TRACKING_URI",
        )
    locks = cache_root() / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    # Processes that create one database at once race in its migrations.
    with FileLock(locks / hashlib.sha256(uri.encode()).hexdigest()[:16]), request_limits(2, 20):
        try:
            client = MlflowClient()
            client.search_experiments(max_results=1)
        except Exception as error:  # Database drivers share no error type.
            raise UserError(
                f"cannot use the MLflow store ({error}); check MLFLOW_TRACKING_URI"
            ) from error
    return client


@contextmanager
def request_limits(retries: int, seconds: int) -> Iterator[None]:
    """Limit MLflow's requests, which it would retry for minutes. Only the environment can."""
    before = {name: os.environ.get(name) for name in (RETRIES, TIMEOUT)}
    os.environ.update({RETRIES: str(retries), TIMEOUT: str(seconds)})
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
