"""One split of a named data set: downloaded once into the hub's cache, counted, and given a folder.

The readers take one path, and a snapshot may hold other splits and more shards than were asked for.
So the folder is one of links, in thenwhat's cache.
"""

import errno
import logging
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from huggingface_hub import HfApi, constants
from huggingface_hub.errors import RepositoryNotFoundError
from pyarrow import parquet
from tqdm import tqdm

from modeling.errors import UserError, require
from pipelines.cache import cache_entry, digest_of, making
from pipelines.data.hub_catalogue import HUB_DATASETS, HubSplit
from pipelines.data.readers import read_records
from pipelines.data.readers.files import reading

LISTING_TIMEOUT_SECONDS = 10
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS, errno.ENOTDIR)
_MOVE_CACHE = "make room, or set HF_HUB_CACHE to another folder"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Download:
    name: str
    split: str
    shards: int | None = None  # Only the first so many.

    def folder(self) -> Path:
        files = self._cached() or self._fetched()
        key = digest_of([str(file) for file in files])
        folder = cache_entry("named", f"{self.name}-{self.split}-{key}")
        with making(folder):
            links = _link(files, folder)
            if not (counted := folder / ".counted").exists():
                self._check_rows(links)
                counted.touch()
        return folder

    def __str__(self) -> str:
        return f"the {self.split} data of {self.name}"

    @property
    def _source(self) -> HubSplit:
        return HUB_DATASETS[self.name].splits[self.split]

    @property
    def _hub_folder(self) -> Path:
        name = self._source.repository.replace("/", "--")
        return Path(constants.HF_HUB_CACHE, f"datasets--{name}").absolute()

    def _wanted(self, listing: Collection[str]) -> list[str]:
        """Nothing, unless all of them are there."""
        files = self._source.choose(listing)[: self.shards]
        return files if all(file in listing for file in files) else []

    def _cached(self) -> list[Path]:
        """The first copy that was complete, so that a name keeps its meaning if the hub changes."""
        copies = [
            [snapshot / file for file in self._wanted(_files_in(snapshot))]
            for snapshot in self._hub_folder.glob("snapshots/*")
        ]
        return min(filter(None, copies), key=_completed_at, default=[])

    def _fetched(self) -> list[Path]:
        hub, repository = HfApi(), self._source.repository
        # Unlike a download, the listing is not retried, so an absent hub is reported at once.
        with self._explaining_failure():
            info = hub.dataset_info(
                repository, files_metadata=True, timeout=LISTING_TIMEOUT_SECONDS
            )
        sizes = {file.rfilename: file.size or 0 for file in info.siblings or ()}
        files = self._wanted(sizes)
        if not files:
            found = ", ".join(sorted(sizes)[:10]) + (", ..." if len(sizes) > 10 else "")
            raise self._unavailable(f"its files are missing, or unclear among these: {found}")
        snapshot = self._hub_folder / "snapshots" / str(info.sha)
        missing = [file for file in files if not (snapshot / file).is_file()]
        with self._explaining_failure():
            self._announce([sizes[file] for file in missing])
            for number, file in enumerate(missing, 1):
                log.info("File %d of %d: %s", number, len(missing), file)
                hub.hf_hub_download(repository, file, repo_type="dataset", revision=info.sha)
        return [snapshot / file for file in files]

    def _announce(self, sizes: Sequence[int]) -> None:
        size, folder = _size(sum(sizes)), self._hub_folder
        fewer = ""
        if self._source.shards > 1 and len(sizes) > 1:
            fewer = f" To take only the first shard, write {self.name}:1."
        folder.mkdir(parents=True, exist_ok=True)
        free = shutil.disk_usage(folder).free
        require(
            sum(sizes) <= free,
            f"{self} needs {size}, and {folder} has {_size(free)} free; {_MOVE_CACHE}.{fewer}",
        )
        _tell_once(HUB_DATASETS[self.name].terms, constants.HF_HUB_CACHE)
        log.info("Downloading %s, %s, once, into %s.%s", self, size, folder, fewer)

    def _check_rows(self, links: Sequence[Path]) -> None:
        again = f"delete {self._hub_folder} to download it again"
        try:
            rows = sum(map(_count_rows, links))
        except UserError as error:
            raise UserError(f"{error}. This is {self}: {again}") from error
        published, shards = self._source.rows, self._source.shards
        if (self.shards or shards) == shards:
            # Scores under a data set's name will be compared with published ones.
            require(
                rows == published,
                f"{self} has {rows:,} rows in {self._source.repository}, but {published:,} were "
                f"published; {again}, or, to use it as it is, pass {links[0].parent} in place of "
                "the name",
            )
        elif abs(rows - (share := published * len(links) // shards)) > len(links):
            # Only the total is published. That the shards are of one length is an assumption.
            note = "%s:%d has %s rows, where its share of the published rows is %s."
            log.warning(note, self.name, len(links), f"{rows:,}", f"{share:,}")
            return
        log.info("Counted %s rows in %s, as expected.", f"{rows:,}", self)

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        """The client's errors and those of the HTTP library under it share no type."""
        try:
            yield
        except UserError:
            raise
        except RepositoryNotFoundError as error:
            cause = "the repository is gone, or needs a login (`hf auth login`)"
            raise self._unavailable(cause) from error
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _DISK_FAULTS:
                problem = f"cannot write {self} to {self._hub_folder} ({error.strerror})"
                raise UserError(f"{problem}; {_MOVE_CACHE}") from error
            detail = str(error).strip().partition("\n")[0] or type(error).__name__
            cause = f"the hub at {constants.ENDPOINT} cannot be reached, or failed ({detail})"
            raise self._unavailable(f"{cause}; whole files are kept for the next try") from error

    def _unavailable(self, cause: str) -> UserError:
        return UserError(
            f"cannot download {self} from {self._source.repository}: {cause}. "
            f"To use local files, {HUB_DATASETS[self.name].by_hand}"
        )


@cache
def _tell_once(terms: str, _hub_cache: str) -> None:
    """A command may download three splits."""
    log.info("%s", terms)


def _files_in(snapshot: Path) -> set[str]:
    return {path.relative_to(snapshot).as_posix() for path in snapshot.rglob("*") if path.is_file()}


def _completed_at(files: Sequence[Path]) -> int:
    return max(file.lstat().st_mtime_ns for file in files)


def _link(files: Sequence[Path], folder: Path) -> list[Path]:
    folder.mkdir(exist_ok=True)
    # On the hub, .json is commonly one object a line.
    links = [folder / (f"{f.stem}.jsonl" if f.suffix == ".json" else f.name) for f in files]
    for link, file in zip(links, files, strict=True):
        if not link.is_symlink():
            link.unlink(missing_ok=True)  # A copy of the cache may hold the file itself.
            link.symlink_to(file)
    return links


def _count_rows(path: Path) -> int:
    if path.suffix != ".parquet":
        return sum(1 for _ in read_records(str(path)))
    with reading(path):
        return int(parquet.read_metadata(path).num_rows)


def _size(count: int) -> str:
    return str(tqdm.format_sizeof(count, "B"))
