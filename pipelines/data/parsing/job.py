"""Parsing as a job that a cluster's workers can run."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import torch

from modeling.errors import require
from pipelines.data.parsing.parser import Parser
from pipelines.shards import Shard, ShardFunction, ShardJob


def parsing_job(parser: Parser, shards: Iterable[Shard]) -> ShardJob:
    load = partial(_load_parser, type(parser), parser.language, parser.identity)
    return ShardJob("Parsing", shards, parser.save, load)


def _load_parser(
    cls: type[Parser], language: str, identity: str, folder: Path | None, device: torch.device
) -> ShardFunction:
    parser = cls(str(folder), language, str(device))
    require(
        parser.identity == identity,
        f"a worker's parser is {parser.identity}, and this machine's is {identity}; "
        "install the same version on both",
    )
    return parser.parse
