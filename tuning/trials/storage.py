"""Where trials keep their checkpoints: a folder that every node has, or an object store."""

import logging
import os
import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import ray
from pyarrow import fs
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from modeling.errors import UserError, require
from modeling.redaction import redact
from modeling.training.checkpoints import Checkpoints
from pipelines.cluster.errors import worker_errors
from tuning.trials.trial import Trial

MARKER = "reachable"

log = logging.getLogger(__name__)


def pin_storage(uri: str) -> str:
    """Absolute, so that it means the same on every node."""
    if "://" not in uri:
        return str(Path(uri).expanduser().absolute())
    require(
        redact(uri) == uri,
        "--storage is recorded with the run, so leave the secret out of it; "
        "give each node its credentials in the environment",
    )
    return uri


class CheckpointStorage:
    """One sweep's part of it. Checkpoints are named by their path within that part."""

    def __init__(self, uri: str, sweep: str) -> None:
        self.uri, self.sweep = uri, sweep
        with self._errors():
            self.system, self.root = fs.FileSystem.from_uri(uri)
        self.folder = posixpath.join(self.root, sweep)

    def check(self, nodes: list[str]) -> None:
        """Refuse a place that this machine or one of `nodes` cannot write to."""
        with self._errors():
            self.system.create_dir(self.folder)
            self.system.open_output_stream(marker := self.path(MARKER)).close()
        system = self.system

        def sees() -> bool:  # Sent by value, so that the worker imports next to nothing.
            if found := bool(system.get_file_info(marker).is_file):
                system.open_output_stream(f"{marker}-{os.getpid()}").close()
                system.delete_file(f"{marker}-{os.getpid()}")
            return found

        task = ray.remote(num_cpus=0)(sees)
        places = [NodeAffinitySchedulingStrategy(node, soft=True) for node in nodes]
        with worker_errors():
            seen = ray.get([task.options(scheduling_strategy=at).remote() for at in places])
        require(
            all(seen),
            f"{seen.count(False)} of the cluster's nodes cannot see {self.uri}; give --storage a "
            "folder that all of them share, or an object store's URI",
        )

    def path(self, name: str) -> str:
        return posixpath.join(self.folder, name)

    def check_checkpoint(self, trial: Trial) -> bool:
        """Whether the trial has a checkpoint that can be read. It forgets one that cannot."""
        if not trial.checkpoint:
            return False
        with self._errors():
            found = self.system.get_file_info(self.path(trial.checkpoint))
        if found.type != fs.FileType.NotFound:
            with self.fetched(trial.checkpoint) as folder:
                networks = {path.parent for path in folder.rglob("*.safetensors")}
                # A model that learns nothing has no curve, and stores no file.
                if (networks or not trial.curve) and all(map(_is_intact, networks)):
                    return True
        log.warning(
            "The checkpoint of trial %s is gone or damaged, so it starts again.", trial.name
        )
        trial.checkpoint = None
        return False

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self.system.delete_dir(self.path(name))

    @contextmanager
    def fetched(self, name: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as scratch:
            with self._errors():
                fs.copy_files(self.path(name), scratch, source_filesystem=self.system)
            yield Path(scratch)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            raise UserError(f"cannot use the storage {self.uri} ({error})") from error


def _is_intact(folder: Path) -> bool:
    checkpoints = Checkpoints(folder)
    try:
        for step in checkpoints.best_steps():
            checkpoints.weights(step)
    except UserError:
        return False
    return True
