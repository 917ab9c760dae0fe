"""A model on disk: `config.json`, which names the format and the task, and the task's files."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from modeling.errors import UserError, is_out_of_memory, require
from modeling.files import save_json
from pipelines.configuration import flatten, require_among, settings_of
from pipelines.migrations import FOLDER_WITHOUT_UNKNOWN, bar_unknown
from pipelines.protocols import Predictor
from pipelines.tasks import find_task

# Version 2 adds `temperature`, `parser` and `sha256`. Version 3 adds the sentences' sketches to
# `seen.safetensors`, and changes the default of `decoding.unknown`.
FORMAT_VERSION = 3
HEADER = "config.json"
DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RuntimeError,
    SafetensorError,
)


def save_model(
    predictor: Predictor, folder: Path, self_contained: bool = True, bundle: bool = False
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    header = {
        "format_version": FORMAT_VERSION,
        "task": predictor.task,
        "regime": predictor.regime,
        "config": settings_of(predictor.config),
        **predictor.save(folder, self_contained, bundle),
    }
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / HEADER)
    header["sha256"] = {path.relative_to(folder).as_posix(): _digest(path) for path in files}
    # Last, so that a folder with a header is whole.
    save_json(folder / HEADER, header)


def load_model(
    folder: Path,
    device: torch.device,
    use_cache: bool = True,
    overrides: Mapping[str, Any] | None = None,
) -> Predictor:
    require((folder / HEADER).is_file(), f"{folder} is not a model folder: it has no {HEADER}")
    try:
        header = json.loads((folder / HEADER).read_bytes())
        require("format_version" in header, f"{folder} is not a thenwhat model folder")
        require(
            header["format_version"] <= FORMAT_VERSION,
            f"{folder} has format version {header['format_version']}, and this thenwhat reads "
            f"up to {FORMAT_VERSION}; upgrade thenwhat",
        )
        _check_files(folder, header.get("sha256", {}))
        task = find_task(header["task"])
        refusal = f"is not a setting that can change after training; a {header['task']} model takes"
        require_among(overrides or {}, task.adjustable, refusal)
        if header["format_version"] < FOLDER_WITHOUT_UNKNOWN:
            header["config"] = bar_unknown(header["config"])
        settings = flatten(header["config"])
        # It describes the training files, and holds for other files only if it is given again.
        if "corpus.documents" in settings and "scoring.split" not in (overrides or {}):
            settings["corpus.documents"] = None
        header["config"] = settings | dict(overrides or {})
        return task.predictor.load(folder, header, device, use_cache)
    except UserError:
        raise
    except DAMAGE as error:
        if is_out_of_memory(error):
            raise
        raise UserError(f"the model in {folder} is damaged ({error!r}); copy it again") from error


def warmed_up(predictor: Predictor) -> Predictor:
    """With its encoders and parser loaded, so that a fault shows before the first request."""
    next(predictor.predict([predictor.example]))
    return predictor


def open_model(folder: Path, device: torch.device) -> Predictor:
    """For a server. It has no cache, because its answers should not depend on a machine's disk."""
    return warmed_up(load_model(folder, device, use_cache=False))


def _check_files(folder: Path, digests: Mapping[str, str]) -> None:
    """A changed weight loads well, and so does an encoder that has lost its pooling settings."""
    for name, digest in digests.items():
        fault = "has changed" if (folder / name).is_file() else "is missing"
        require(
            (folder / name).is_file() and _digest(folder / name) == digest,
            f"the model in {folder} is damaged ({name} {fault}); copy it again",
        )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
