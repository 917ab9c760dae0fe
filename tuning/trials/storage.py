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
    """Return --storage in a form that means the same on every node. Refuse one with a secret."""
    if "://" not in uri:
        return str(Path(uri).expanduser().absolute())
    require(
        redact(uri) == uri,
        "--storage is recorded with the run, so leave the secret out of it; "
        "give each node its credentials in the environment",
    )
    return uri


class CheckpointStorage:
    """The folder of one parent run in --storage. Checkpoints are named by their path in it."""

    def __init__(self, uri: str, name: str) -> None:
        self.uri, self.name = uri, name
        with self._errors():
            self.filesystem, self.root = fs.FileSystem.from_uri(uri)
        self.folder = posixpath.join(self.root, name)

    def check_access(self, nodes: list[str]) -> None:
        """Refuse a place that this machine or one of `nodes` cannot write to."""
        with self._errors():
            self.filesystem.create_dir(self.folder)
            self.filesystem.open_output_stream(marker := self.path(MARKER)).close()
        filesystem = self.filesystem

        def probe() -> bool:  # Sent by value, so that the worker imports next to nothing.
            if is_visible := bool(filesystem.get_file_info(marker).is_file):
                filesystem.open_output_stream(f"{marker}-{os.getpid()}").close()
                filesystem.delete_file(f"{marker}-{os.getpid()}")
            return is_visible

        task = ray.remote(num_cpus=0)(probe)
        strategies = [NodeAffinitySchedulingStrategy(node, soft=True) for node in nodes]
        with worker_errors():
            seen = ray.get([task.options(scheduling_strategy=s).remote() for s in strategies])
        require(
            all(seen),
            f"{seen.count(False)} of the cluster's nodes cannot see {self.uri}; give --storage a "
            "folder that all of them share, or an object store's URI",
        )

    def path(self, name: str) -> str:
        return posixpath.join(self.folder, name)

    def verify_checkpoint(self, trial: Trial) -> bool:
        """Return whether the trial's checkpoint can be read, and clear it from the trial if not."""
        if not trial.checkpoint:
            return False
        with self._errors():
            info = self.filesystem.get_file_info(self.path(trial.checkpoint))
        if info.type != fs.FileType.NotFound:
            with self.download(trial.checkpoint) as folder:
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
            self.filesystem.delete_dir(self.path(name))

    @contextmanager
    def download(self, name: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as scratch:
            with self._errors():
                fs.copy_files(self.path(name), scratch, source_filesystem=self.filesystem)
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
