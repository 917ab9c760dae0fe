"""All that touches Ray's private names. pyproject.toml bounds Ray's version for this file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil  # type: ignore[import-untyped]
import ray
from ray._common.utils import get_default_ray_temp_dir
from ray._private import ray_constants, services, utils
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled

from pipelines.environment import patched_environment

CLUSTER_DESCRIPTION = "ray_bootstrap_config.yaml"


@contextmanager
def on_loopback(home: Path) -> Iterator[None]:
    """Make a Ray that starts in this block listen on loopback alone, and contact nothing else.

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
        patched_environment(variables),
        _patched(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        yield


def default_temp_dir() -> Path:
    return Path(get_default_ray_temp_dir()).absolute()


def own_ray_options(temp_dir: str, scratch: str) -> dict[str, Any]:
    """Return the arguments of `ray.init` for a private cluster in these folders."""
    return {"include_dashboard": False, "object_spilling_directory": scratch, "_temp_dir": temp_dir}


def shut_down_own_ray() -> None:
    """Shut down the private cluster by SIGKILL, because its processes have SIGTERM blocked."""
    node: Any = ray._private.worker._global_node
    workers = []
    for _, process in node.live_processes() if node else ():
        with suppress(psutil.NoSuchProcess):
            workers += psutil.Process(process.pid).children(recursive=True)
    with _patched(services.ConsolePopen, "terminate", services.ConsolePopen.kill):
        ray.shutdown()
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            worker.kill()


@contextmanager
def keeping_signal_handlers() -> Iterator[None]:
    """Keep Ray from replacing SIGTERM's handler, as it does when it starts and shuts down."""
    with (
        _patched(utils, "set_sigterm_handler", lambda *_: None),
        _patched(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
    ):
        yield


@contextmanager
def _patched(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)
