"""The slow parts of preprocessing, in a form that another machine can take on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from modeling.encoders.pretrained import PretrainedEncoder
from modeling.errors import require
from pipelines.parsing import Parser
from pipelines.sentence_encoder import SentenceEncoder
from pipelines.trained_encoder import TrainedEncoder
from pipelines.vector_cache import VectorCache

Model = Callable[[Any], Any]  # From a shard's sentences to what the cache keeps of them.
Shard = tuple[Sequence[Any], Callable[[Any], None]]  # Sentences, and what stores their result.


@dataclass(frozen=True)
class Chore:
    label: str
    shards: Iterable[Shard]  # Those that the cache lacks.
    pack: Callable[[Path], None] | None  # Writes the model's files, if a worker cannot get them.
    load: Callable[[Path | None, torch.device], Model]  # Runs on the worker, with those files.


Delegate = Callable[[Chore], int]  # Does a chore, and returns the number of its sentences.


def embedding(encoder: PretrainedEncoder | TrainedEncoder, sentences: Sequence[str]) -> Chore:
    cache = VectorCache(encoder)
    shards = ((shard, partial(cache.add, shard)) for shard in cache.missing_shards(sentences))
    if isinstance(encoder, TrainedEncoder):  # A worker may not reach the registry.
        return Chore(cache.label, shards, encoder.reader.save, _load_trained_encoder)
    pack = None if encoder.is_from_hub and not encoder.copy else encoder.save
    load = partial(_load_encoder, encoder.name, encoder.revision, encoder.int8)
    return Chore(cache.label, shards, pack, load)


def parsing(parser: Parser, shards: Iterable[Shard]) -> Chore:
    load = partial(_load_parser, type(parser), parser.language, parser.identity)
    return Chore("Parsing", shards, parser.save, load)


def _load_encoder(
    name: str, revision: str, int8: bool, folder: Path | None, device: torch.device
) -> Model:
    encoder = PretrainedEncoder(name, revision, device, folder)
    return (encoder.in_int8() if int8 else encoder).encode


def _load_trained_encoder(folder: Path | None, device: torch.device) -> Model:
    assert folder
    return SentenceEncoder.load(folder, device).encode


def _load_parser(
    kind: type[Parser], language: str, identity: str, folder: Path | None, device: torch.device
) -> Model:
    parser = kind(str(folder), language, str(device))
    require(
        parser.identity == identity,
        f"a worker's parser is {parser.identity}, and this machine's is {identity}; "
        "install the same version on both",
    )
    return parser.parse
