"""Scoring several models, one at a time, on the items of each data set that none has seen."""

import gc
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from modeling.devices import choose_device, device_name
from modeling.errors import require
from pipelines.configuration import settings_of
from pipelines.data.overlap import SEEN_FILE, SeenData
from pipelines.data.sources import name_of
from pipelines.output_cache import caching_outputs, files_digest
from pipelines.protocols import Predictor
from pipelines.runs.comparison import Comparison, ModelResult
from pipelines.store.loading import fetch_model
from pipelines.store.registry import fetch_folder

log = logging.getLogger(__name__)


class _Fetched(NamedTuple):
    name: str
    load: Callable[[], Predictor]
    digest: str | None  # Of its folder. A ready preset has only settings and pretrained parts.


def score_on_shared_items(
    models: Sequence[str],
    sources: Sequence[str],
    overrides: Mapping[str, Any],
    device: str,
    split: str,
    score_seen: bool,
) -> list[Comparison]:
    """Return a comparison of the models for each source."""
    where = choose_device(device)

    def score(model: _Fetched, seen: SeenData | None) -> Iterator[ModelResult]:
        predictor = model.load()
        config = predictor.config
        with caching_outputs(model.digest, predictor.task, settings_of(config), device_name(where)):
            for source in sources:
                log.info("Scoring %s on %s", model.name, name_of(source))
                result = predictor.evaluate(source, split, score_seen, seen)
                yield ModelResult(model.name, config, replace(result, outputs={}, samples={}))

    with ExitStack() as stack:
        fetched = [stack.enter_context(_fetch(model, where, overrides)) for model in models]
        # Each is loaded twice, so that only one is in memory at a time.
        seen, rows = _seen_by_any(fetched) if models[1:] else None, []
        for model in fetched:
            rows.append(list(score(model, seen)))
            gc.collect()  # A scorer and its memo refer to each other.
    return [Comparison.of(column) for column in zip(*rows, strict=True)]


@contextmanager
def _fetch(model: str, device: torch.device, overrides: Mapping[str, Any]) -> Iterator[_Fetched]:
    with ExitStack() as stack:
        has_folder = Path(model).expanduser().is_dir() or ":/" in model
        folder = stack.enter_context(fetch_folder(model)) if has_folder else None
        load = stack.enter_context(fetch_model(str(folder or model), device, overrides))
        # Any other folder is refused when it is loaded, and may be huge.
        is_model = folder and (folder / SEEN_FILE).is_file()
        yield _Fetched(model, load, files_digest(folder) if folder and is_model else None)


def _seen_by_any(models: Sequence[_Fetched]) -> SeenData:
    tasks, seen = set(), []
    for model in models:
        predictor = model.load()
        tasks.add(predictor.task)
        require(len(tasks) == 1, f"{model.name} is a model of another task than {models[0].name}")
        seen.append(predictor.seen)
        del predictor
        gc.collect()
    return SeenData.join(seen)
