"""Joining a Ray cluster, or starting a private one that stays on loopback."""

import io
import logging
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import psutil  # type: ignore[import-untyped]
import ray
from ray._common.utils import get_default_ray_temp_dir
from ray._private import ray_constants, services
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray.exceptions import RayError

from modeling.errors import UserError, require
from pipelines.cluster.signals import sigterm_blocked, stops_deferred

OWN = "local"  # Ray's word for a new cluster on this machine.
PACKAGES = ("modeling", "pipelines", "tuning")
CLUSTER_DESCRIPTION = "ray_bootstrap_config.yaml"
CONNECT_SECONDS = 5
MAX_TEMP_DIR_BYTES = 30  # A socket's path has 103 at the most, and Ray adds about 70.
SHORT_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")

log = logging.getLogger(__name__)


@contextmanager
def connect(address: str) -> Iterator[None]:
    """Connected for as long as the block, with this release's code on the workers."""
    require(not ray.is_initialized(), "this process already uses Ray; call ray.shutdown() first")
    # Ray prints news of lost nodes to standard output, which is for the result.
    with redirect_stdout(io.StringIO()), _own_ray() if address == OWN else _joined(address):
        yield


@contextmanager
def _joined(address: str) -> Iterator[None]:
    _check_reachable(address)
    try:
        with stops_deferred():
            _initialise(address)
        yield
    finally:
        with stops_deferred():
            ray.shutdown()


@contextmanager
def _own_ray() -> Iterator[None]:
    log.info("Starting Ray on this machine.")
    private = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with private as home, _short_temp_dir() as temp_dir:
        try:
            with stops_deferred(), sigterm_blocked(), on_loopback(Path(home)):
                # Private, unlike Ray's own folder, and deleted with what killed workers left.
                scratch = tempfile.mkdtemp(dir=home)
                with patch.dict(os.environ, TMPDIR=scratch):
                    _initialise(
                        OWN,
                        include_dashboard=False,
                        object_spilling_directory=scratch,
                        _temp_dir=temp_dir,
                    )
            yield
        finally:
            with stops_deferred():
                _shut_down_own()


def _shut_down_own() -> None:
    """By SIGKILL, because Ray's processes have SIGTERM blocked."""
    node: Any = ray._private.worker._global_node
    workers = []
    for _, process in node.live_processes() if node else ():
        with suppress(psutil.NoSuchProcess):
            workers += psutil.Process(process.pid).children(recursive=True)
    with patch.object(services.ConsolePopen, "terminate", services.ConsolePopen.kill):
        ray.shutdown()
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            worker.kill()


@contextmanager
def _short_temp_dir() -> Iterator[str]:
    """Ray's usual folder under TMPDIR, through a link if its path is too long for sockets."""
    folder = Path(get_default_ray_temp_dir()).absolute()
    parent = next((short for short in SHORT_FOLDERS if os.access(short, os.W_OK)), None)
    if len(bytes(folder)) <= MAX_TEMP_DIR_BYTES or not parent:
        yield str(folder)
        return
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as short:
        (link := Path(short, "ray")).symlink_to(folder)
        yield str(link)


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


def _initialise(address: str, **options: Any) -> None:
    folders = [str(Path(__file__).parents[2] / package) for package in PACKAGES]
    try:
        ray.init(
            address,
            logging_level=logging.CRITICAL,
            log_to_driver=False,
            runtime_env={"py_modules": folders},
            **options,
        )
    except (ConnectionError, RuntimeError, RayError, ValueError) as error:
        action = "start Ray" if address == OWN else f"join the Ray cluster at {address}"
        raise UserError(f"cannot {action}: {error}") from error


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
