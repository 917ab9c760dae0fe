"""The slow parts of preprocessing, in a form that another machine can take on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

ShardFunction = Callable[[Any], Any]  # From a shard's sentences to what the cache keeps of them.
Shard = tuple[Sequence[Any], Callable[[Any], None]]  # Sentences, and what stores their result.


@dataclass(frozen=True)
class ShardJob:
    """Embedding or parsing, in shards of sentences that workers can take on."""

    label: str
    shards: Iterable[Shard]  # Those that the cache lacks.
    pack: Callable[[Path], None] | None  # Writes the model's files, if a worker cannot get them.
    # Runs on the worker, with those files.
    load: Callable[[Path | None, torch.device], ShardFunction]


Executor = Callable[[ShardJob], int]  # Runs a job, and returns the number of its sentences.
