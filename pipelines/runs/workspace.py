"""The folder of an unfinished run: its job, checkpoints, curves and starting model."""

import json
import shutil
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout

from modeling.errors import UserError, require
from modeling.files import save_json
from pipelines.cache import RUN_LOCK, cache_root, gate, make_private_folder, mark_used
from pipelines.data.sources import Sources
from pipelines.migrations import migrate, with_version
from pipelines.runs.job import Job


class Workspace:
    """An unfinished run's folder in the cache, which the runs that resume it share."""

    def __init__(self, run_id: str) -> None:
        require(run_id.isalnum(), f"'{run_id}' is not the id of a run")
        self.run_id = run_id
        self.folder = mark_used(cache_root() / "runs" / run_id)
        self.start = self.folder / "start"
        self.checkpoints = self.folder / "checkpoints"
        self._job = self.folder / "job.json"

    def journal(self, seed: int) -> Path:
        return self.folder / f"curves-seed-{seed}.jsonl"

    def exists(self) -> bool:
        return self._job.is_file()

    def create(self, job: Job, inputs: dict[str, str], start: Path | None) -> None:
        """Store the job, with the digests and revisions that a resumed run must find unchanged."""
        make_private_folder(self.folder)
        if start:
            shutil.copytree(start, self.start, dirs_exist_ok=True)  # An alias may move meanwhile.
        save_json(self._job, with_version("job", {"job": asdict(job), "inputs": inputs}))

    def keep_sources(self, plan: object) -> None:
        """Store a sweep's or reproduction's plan, so that pruning keeps the data that it names."""
        save_json(self.folder / "plan.json", plan)

    def read(self) -> tuple[Job, dict[str, str]]:
        content = migrate("job", json.loads(self._job.read_bytes()), f"run {self.run_id}")
        job = content["job"]
        return Job(**job | {"sources": Sources(**job["sources"])}), content["inputs"]

    def in_use(self) -> AbstractContextManager[object]:
        """Lock the folder. A killed run's lock is gone, which tells it from a live one."""
        try:
            with gate():  # A prune tries the lock, which must not look like a live run.
                make_private_folder(self.folder)
                return FileLock(self.folder / RUN_LOCK).acquire(blocking=False)
        except Timeout:
            raise UserError("that run is still training; stop it before you resume it") from None

    def remove(self) -> None:
        shutil.rmtree(self.folder)
