"""A model on disk: `config.json`, which names the format and the task, and the task's files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from modeling.errors import UserError, is_out_of_memory, require
from modeling.files import save_json
from pipelines.configuration import flatten, settings_of
from pipelines.protocols import Predictor
from pipelines.tasks import find_task

FORMAT_VERSION = 1
HEADER = "config.json"


def save_model(predictor: Predictor, folder: Path, self_contained: bool = True) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    header = {
        "format_version": FORMAT_VERSION,
        "task": predictor.task,
        "regime": predictor.regime,
        "config": settings_of(predictor.config),
        **predictor.save(folder, self_contained),
    }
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
        task = find_task(header["task"])
        for key in overrides or {}:
            require(
                key.split(".")[0] in task.adjustable,
                f"{key} is not a setting that can change after training; a {header['task']} model "
                f"takes {', '.join(f'{name}.*' for name in task.adjustable) or 'none'}",
            )
        header["config"] = flatten(header["config"]) | dict(overrides or {})
        return task.predictor.load(folder, header, device, use_cache)
    except UserError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        if is_out_of_memory(error):
            raise
        raise UserError(f"the model in {folder} is damaged ({error!r}); copy it again") from error
