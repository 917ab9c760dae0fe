"""Joining a Ray cluster, or starting a private one that stays on loopback."""

import logging
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.exceptions import RayError

from modeling.errors import UserError, require
from pipelines.cluster.ray_internals import (
    default_temp_dir,
    on_loopback,
    own_ray_options,
    shut_down_own_ray,
)
from pipelines.cluster.signals import defer_stop_signals, sigterm_blocked
from pipelines.environment import patched_environment

OWN = "local"  # Ray's word for a new cluster on this machine.
PACKAGES = ("modeling", "pipelines", "tuning")
CONNECT_SECONDS = 5
MAX_TEMP_DIR_BYTES = 30  # A socket's path has 103 at the most, and Ray adds about 70.
SHORT_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")

log = logging.getLogger(__name__)


@contextmanager
def connect(address: str) -> Iterator[None]:
    """Connect to Ray for the block, and ship this release's code to the workers."""
    require(not ray.is_initialized(), "this process already uses Ray; call ray.shutdown() first")
    with _local_ray() if address == OWN else _remote_ray(address):
        yield


@contextmanager
def _remote_ray(address: str) -> Iterator[None]:
    _check_reachable(address)
    try:
        with defer_stop_signals():
            _initialise(address)
        yield
    finally:
        with defer_stop_signals():
            ray.shutdown()


@contextmanager
def _local_ray() -> Iterator[None]:
    log.info("Starting Ray on this machine.")
    private = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with private as home, _short_temp_dir() as temp_dir:
        try:
            with defer_stop_signals(), sigterm_blocked(), on_loopback(Path(home)):
                # Private, unlike Ray's own folder, and deleted with what killed workers left.
                scratch = tempfile.mkdtemp(dir=home)
                with patched_environment({"TMPDIR": scratch}):
                    _initialise(OWN, **own_ray_options(temp_dir, scratch))
            yield
        finally:
            with defer_stop_signals():
                shut_down_own_ray()


@contextmanager
def _short_temp_dir() -> Iterator[str]:
    """Yield Ray's temporary folder, or a link to it if its path is too long for sockets."""
    folder = default_temp_dir()
    parent = next((short for short in SHORT_FOLDERS if os.access(short, os.W_OK)), None)
    if len(bytes(folder)) <= MAX_TEMP_DIR_BYTES or not parent:
        yield str(folder)
        return
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as short:
        (link := Path(short, "ray")).symlink_to(folder)
        yield str(link)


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
    """Refuse an address that does not answer, which Ray would retry for minutes."""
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
