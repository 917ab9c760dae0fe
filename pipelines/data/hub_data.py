"""Downloading a split of a named data set into the Hugging Face cache, and checking its rows."""

import errno
import logging
import shutil
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from huggingface_hub import HfApi, constants, errors, hf_hub_download, snapshot_download
from huggingface_hub.file_download import repo_folder_name
from pyarrow import parquet
from tqdm import tqdm

from modeling.errors import UserError, require
from pipelines.cache import cache_entry, digest_of, making
from pipelines.data.hub_catalogue import HUB_DATASETS
from pipelines.data.readers import read_records
from pipelines.data.readers.files import reading

LISTING_TIMEOUT_SECONDS = 10
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS, errno.ENOTDIR)
_MOVE_CACHE = "make room, or set HF_HUB_CACHE to another folder"

log = logging.getLogger(__name__)


class SplitDownload:
    """One split of a data set in `HUB_DATASETS`, or only its first `shards`."""

    def __init__(self, name: str, split: str, shards: int | None) -> None:
        self.name, self.shards = name, shards
        self.title = f"the {split} data of {name}"
        self.source = HUB_DATASETS[name].splits[split]
        self.repo = self.source.repository
        folder = repo_folder_name(repo_id=self.repo, repo_type="dataset")
        self.repo_cache = Path(constants.HF_HUB_CACHE, folder).absolute()

    def folder(self) -> Path:
        """Return a folder of links to the split's files, which a snapshot mixes with others."""
        try:
            files = self._files()
        except UserError:
            raise
        except Exception as error:  # The client and its HTTP library share no error type.
            raise self._explain(error) from error
        folder = cache_entry("named", f"{self.name}-{digest_of([str(file) for file in files])}")
        # On the hub, .json is commonly one object a line.
        links = [folder / (f"{f.stem}.jsonl" if f.suffix == ".json" else f.name) for f in files]
        with making(folder):
            folder.mkdir(exist_ok=True)
            for link, file in zip(links, files, strict=True):
                if not link.exists():
                    link.symlink_to(file)
            if not (checked := folder / ".counted").exists():
                self._check_rows(links)
                checked.touch()
        return folder

    def _files(self) -> list[Path]:
        """Return the cached files. Missing ones are downloaded from the commit that is cached."""
        try:
            snapshot = Path(
                snapshot_download(
                    self.repo, repo_type="dataset", allow_patterns=[], local_files_only=True
                )
            )
            revision = snapshot.name
            cached = {p.relative_to(snapshot).as_posix(): p for p in snapshot.rglob("*")}
        except errors.LocalEntryNotFoundError:
            revision, cached = None, {}
        if names := self._select(cached):
            return [cached[name] for name in names]
        # Unlike a download or a dry run, this has a timeout and no retries, so it fails quickly.
        info = HfApi().dataset_info(
            self.repo, revision=revision, files_metadata=True, timeout=LISTING_TIMEOUT_SECONDS
        )
        sizes = {file.rfilename: file.size or 0 for file in info.siblings or ()}
        listing = ", ".join(sorted(sizes)[:10]) + (", ..." if len(sizes) > 10 else "")
        if not (names := self._select(sizes)):
            raise self._unavailable(f"its files are missing, or unclear among these: {listing}")
        self._announce([sizes[name] for name in names if name not in cached])
        # snapshot_download's threads would keep Ctrl-C waiting until their shards were whole.
        return [
            Path(hf_hub_download(self.repo, name, repo_type="dataset", revision=revision))
            for name in names
        ]

    def _select(self, listing: Collection[str]) -> list[str]:
        """Return the names of the split's files, or none unless `listing` has them all."""
        names = self.source.choose(listing)[: self.shards]
        return names if all(name in listing for name in names) else []

    def _announce(self, sizes: Sequence[int]) -> None:
        """Check the free space, and log the terms and the size of the download."""
        self.repo_cache.mkdir(parents=True, exist_ok=True)
        free = shutil.disk_usage(self.repo_cache).free
        size, room = (tqdm.format_sizeof(count, "B") for count in (sum(sizes), free))
        has_shards = self.source.shards > 1 and len(sizes) > 1
        hint = f" To take only the first shard, write {self.name}:1." if has_shards else ""
        require(
            sum(sizes) <= free,
            f"{self.title} needs {size}, and {self.repo_cache} has {room} free; "
            f"{_MOVE_CACHE}.{hint}",
        )
        _log_terms_once(self.name)
        log.info("Downloading %s, %s, once, into %s.%s", self.title, size, self.repo_cache, hint)

    def _check_rows(self, files: Sequence[Path]) -> None:
        """Compare with the published count, since scores will be compared with published ones."""
        remedy = f"delete {self.repo_cache} to download it again"
        try:
            rows = sum(map(_count_rows, files))
        except UserError as error:
            raise UserError(f"{error}. This is {self.title}: {remedy}") from error
        published, total = self.source.rows, self.source.shards
        if self.shards in (None, total):
            require(
                rows == published,
                f"{self.title} has {rows:,} rows in {self.repo}, but {published:,} were published; "
                f"{remedy}, or, to use it as it is, pass {files[0].parent} in place of the name",
            )
        elif abs(rows - (share := published * len(files) // total)) > len(files):
            note = "%s:%d has %s rows, where its share of the published rows is %s."
            log.warning(note, self.name, len(files), f"{rows:,}", f"{share:,}")

    def _explain(self, error: Exception) -> UserError:
        if isinstance(error, errors.RepositoryNotFoundError):
            return self._unavailable("the repository is gone, or needs a login (`hf auth login`)")
        if isinstance(error, errors.RevisionNotFoundError):
            return self._unavailable(f"the cached commit is gone; delete {self.repo_cache}")
        if isinstance(error, OSError) and error.errno in _DISK_FAULTS:
            problem = f"cannot write {self.title} to {self.repo_cache} ({error.strerror})"
            return UserError(f"{problem}; {_MOVE_CACHE}")
        detail = str(error).strip().partition("\n")[0] or type(error).__name__
        cause = f"the hub at {constants.ENDPOINT} cannot be reached, or failed ({detail})"
        return self._unavailable(f"{cause}; whole files are kept for the next try")

    def _unavailable(self, cause: str) -> UserError:
        remedy = f"To use local files, {HUB_DATASETS[self.name].local_hint}"
        return UserError(f"cannot download {self.title} from {self.repo}: {cause}. {remedy}")


@cache  # A command may download three splits.
def _log_terms_once(name: str) -> None:
    log.info("%s", HUB_DATASETS[name].terms)


def _count_rows(path: Path) -> int:
    if path.suffix != ".parquet":
        return sum(1 for _ in read_records(str(path)))
    with reading(path):
        return int(parquet.read_metadata(path).num_rows)
