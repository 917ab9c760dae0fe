"""Joining a Ray cluster, or starting a private one that stays on loopback."""

import io
import logging
import os
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import ray
from ray._private import ray_constants
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray.exceptions import RayError

from modeling.errors import UserError, require

OWN = "local"  # Ray's word for a new cluster on this machine.
PACKAGES = ("modeling", "pipelines", "tuning")
CLUSTER_DESCRIPTION = "ray_bootstrap_config.yaml"
CONNECT_SECONDS = 5

log = logging.getLogger(__name__)


@contextmanager
def connect(address: str) -> Iterator[None]:
    """Connected for as long as the block, with this release's code on the workers."""
    require(not ray.is_initialized(), "this process already uses Ray; call ray.shutdown() first")
    is_own = address == OWN
    if is_own:
        log.info("Starting Ray on this machine.")
    else:
        _check_reachable(address)
    # Ray prints news of lost nodes to standard output, which is for the result.
    with tempfile.TemporaryDirectory() as home, redirect_stdout(io.StringIO()):
        try:
            with on_loopback(Path(home)) if is_own else nullcontext():
                _initialise(address)
            yield
        finally:
            ray.shutdown()


@contextmanager
def on_loopback(home: Path) -> Iterator[None]:
    """A Ray that starts in this block listens on loopback alone, and contacts nothing else.

    Even with usage statistics off, a head asks the clouds' metadata addresses where it runs, unless
    its home folder describes the cluster. So it gets a `home` that does, and links to the real one.
    """
    ensure_token_if_auth_enabled()  # In the real home, where a later start finds the same one.
    (home / CLUSTER_DESCRIPTION).write_text("{}\n")
    (home / ".ray").mkdir(0o700)  # Ray refuses a link in this folder's place.
    for entry in (*Path.home().glob("*"), *Path.home().glob(".ray/*")):
        if not (link := home / entry.relative_to(Path.home())).exists():
            link.symlink_to(entry)
    variables = {
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0",
    }
    # The last is for Ray's own processes. This one read it when it imported Ray.
    with (
        patch.dict(os.environ, variables),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        yield


def _initialise(address: str) -> None:
    on_stop = signal.getsignal(signal.SIGTERM)
    folders = [str(Path(__file__).parents[2] / package) for package in PACKAGES]
    try:
        ray.init(
            address,
            include_dashboard=False if address == OWN else None,
            logging_level=logging.CRITICAL,
            log_to_driver=False,
            runtime_env={"py_modules": folders},
        )
    except (ConnectionError, RuntimeError, RayError, ValueError) as error:
        action = "start Ray" if address == OWN else f"join the Ray cluster at {address}"
        raise UserError(f"cannot {action}: {error}") from error
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_stop)  # Ray's handler would exit with runs left open.


def _check_reachable(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    if address == "auto":
        return
    advice = (
        "give the head's HOST:PORT as `ray start --head` prints it, or `auto` on one of its "
        "nodes; from outside the cluster, use `ray job submit`"
    )
    require("://" not in address, f"the Ray address is {address}; {advice}")
    try:
        parts = urlsplit(f"//{address}")
        require(parts.port is not None, "it has no port")
        socket.create_connection((parts.hostname, parts.port or 0), CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise UserError(f"cannot reach Ray at {address} ({error}); {advice}") from error
