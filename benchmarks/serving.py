"""Latency and throughput of `mlflow models serve` on loopback, against the predictor in process.

    python -m benchmarks.serving --model URI_OR_FOLDER --input FILE [--rows 1 32] [--clients 1 4]

The model is logged afresh in a temporary store, so it is served by this checkout's code. Both
sides answer the same rows of the file, and each stops at --requests or after --seconds.
"""

import argparse
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import tables
from modeling.devices import choose_device
from pipelines.data.readers import read_records
from pipelines.data.readers.contexts import read_contexts
from pipelines.data.records import ClozeItem
from pipelines.data.sources import locate
from pipelines.protocols import Predictor, Row
from pipelines.store.model_folder import load_model, warm_up
from pipelines.store.registry import fetch_folder, register
from thenwhat.cli import ENVIRONMENT

HOST = "127.0.0.1"
START_SECONDS = 300
WARM_UP_REQUESTS = 2


def served(uri: str, log: Path, environment: Mapping[str, str]) -> AbstractContextManager[int]:
    command = ["mlflow", "models", "serve", "--env-manager=local", f"--model-uri={uri}"]
    return listening(command, log, environment)


@contextmanager
def listening(command: Sequence[str], log: Path, environment: Mapping[str, str]) -> Iterator[int]:
    """Start a server, in the environment that PATH leads to, and yield its port once ready."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with log.open("wb") as output:
        server = subprocess.Popen(
            [*command, f"--host={HOST}", f"--port={port}"],
            cwd=log.parent,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _listens(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the server did not start:\n{log.read_text()}")
            time.sleep(0.2)
        yield port
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)  # The launcher and its uvicorn.
        server.wait()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def post(port: int, body: object) -> tuple[int, Any]:
    """Send a request, and return the status and the JSON of the answer."""
    connection = HTTPConnection(HOST, port, timeout=120)
    try:
        headers = {"Content-Type": "application/json"}
        connection.request("POST", "/invocations", json.dumps(body).encode(), headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read())
    finally:
        connection.close()


def ask_server(port: int, params: Row, rows: list[Row]) -> None:
    status, answer = post(port, {"inputs": rows, "params": params})
    if status != 200:
        raise RuntimeError(answer["message"].rpartition("Error: ")[2])


def rows_of(source: str, predictor: Predictor, count: int) -> list[Row]:
    source = locate(source, "test")
    if predictor.output_field != "choice":
        return [{"context": list(row.texts)} for row in islice(read_contexts(source), count)]
    items = (row for row in islice(read_records(source), count) if isinstance(row, ClozeItem))
    return [{"context": list(item.context), "endings": list(item.endings)} for item in items]


def measure(
    ask: Callable[[list[Row]], object], batches: Sequence[list[Row]], clients: int, seconds: float
) -> tuple[list[float], float]:
    """Return each request's seconds, and the rows a second. A client waits for each answer."""
    for batch in batches[:WARM_UP_REQUESTS]:
        ask(batch)
    started = time.perf_counter()

    def timed(batch: list[Row]) -> float | None:
        sent = time.perf_counter()
        if sent - started > seconds:
            return None
        ask(batch)
        return time.perf_counter() - sent

    with ThreadPoolExecutor(clients) as pool:
        latencies = [latency for latency in pool.map(timed, batches) if latency is not None]
    return latencies, len(latencies) * len(batches[0]) / (time.perf_counter() - started)


def compare(predictor: Predictor, port: int, arguments: argparse.Namespace) -> None:
    local = predictor.for_request(arguments.params)
    remote = partial(ask_server, port, arguments.params)
    rows = rows_of(arguments.input, predictor, arguments.requests * max(arguments.rows))
    percentiles = "Median ms", "95th percentile ms"
    tables.heading("Rows", "Through", "Requests", *percentiles, "Rows/s", "Ratio")
    for size in arguments.rows:
        endless = cycle(rows)
        batches = [list(islice(endless, size)) for _ in range(arguments.requests)]
        ways: list[tuple[str, Callable[[list[Row]], object], int]] = [
            ("the predictor", lambda batch: list(local.predict(batch)), 1),
            *((f"HTTP, {n} at once", remote, n) for n in arguments.clients),
        ]
        in_process = 0.0
        for label, ask, clients in ways:
            latencies, rate = measure(ask, batches, clients, arguments.seconds)
            in_process = in_process or rate
            median, slow = np.percentile(latencies, [50, 95]) * 1000
            figures = (f"{figure:.1f}" for figure in (median, slow, rate))
            tables.row(size, label, len(latencies), *figures, f"{rate / in_process:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--input", default="sample", help="as for `thenwhat predict`")
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 32], help="in one request")
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--params", type=json.loads, default={}, help="decoding, as JSON")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    os.environ.update(ENVIRONMENT)
    import mlflow

    with fetch_folder(arguments.model) as folder, tempfile.TemporaryDirectory() as scratch:
        predictor = warm_up(load_model(folder, choose_device(arguments.device), use_cache=False))
        store = f"sqlite:///{scratch}/mlflow.db"
        mlflow.set_tracking_uri(store)
        mlflow.set_registry_uri(store)
        with mlflow.start_run(experiment_id=mlflow.create_experiment("serving", scratch)):
            uri = register(predictor, "benchmark", {})
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "MLFLOW_TRACKING_URI": store,
            "MLFLOW_REGISTRY_URI": store,
            "MLFLOW_PYFUNC_INFERENCE_CONFIG": json.dumps({"device": arguments.device}),
        }
        with served(uri, Path(scratch, "server.log"), environment) as port:
            compare(predictor, port, arguments)


if __name__ == "__main__":
    main()
