"""The folder of an unfinished run: its job, checkpoints, curves and starting model."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout

from modeling.errors import UserError, require
from modeling.files import save_json
from pipelines.cache import cache_root, make_private_folder
from pipelines.job import Job
from pipelines.journal import Journal
from pipelines.migrations import JOB_WITHOUT_UNKNOWN, bar_unknown
from pipelines.sources import Sources

FORMAT_VERSION = 2


class Workspace:
    """Named after the run that began it. The runs that resume that one go on in the same folder."""

    def __init__(self, run_id: str) -> None:
        require(run_id.isalnum(), f"'{run_id}' is not the id of a run")
        self.run_id = run_id
        self.folder = cache_root() / "runs" / run_id
        self.start = self.folder / "start"
        self.checkpoints = self.folder / "checkpoints"
        self._job = self.folder / "job.json"

    def journal(self, seed: int) -> Journal:
        return Journal(self.folder / f"curves-seed-{seed}.jsonl")

    def exists(self) -> bool:
        return self._job.is_file()

    def create(self, job: Job, inputs: dict[str, str], start: Path | None) -> None:
        """`inputs` are the digests and revisions that a resumed run must find unchanged."""
        make_private_folder(self.folder)
        if start:
            shutil.copytree(start, self.start, dirs_exist_ok=True)  # An alias may move meanwhile.
        content = {"format_version": FORMAT_VERSION, "job": asdict(job), "inputs": inputs}
        save_json(self._job, content)

    def read(self) -> tuple[Job, dict[str, str]]:
        content = json.loads(self._job.read_bytes())
        require(
            content["format_version"] <= FORMAT_VERSION,
            f"run {self.run_id} comes from a newer thenwhat; upgrade to resume it",
        )
        job = content["job"]
        if content["format_version"] < JOB_WITHOUT_UNKNOWN:
            job["settings"] = bar_unknown(job["settings"])
        return Job(**job | {"sources": Sources.from_json(job["sources"])}), content["inputs"]

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """The system drops the lock when its process dies, which tells a killed run from a live."""
        make_private_folder(self.folder)
        lock = FileLock(self.folder / "in-use.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise UserError("that run is still training; stop it before you resume it") from None
        try:
            yield
        finally:
            lock.release()

    def remove(self) -> None:
        shutil.rmtree(self.folder)
