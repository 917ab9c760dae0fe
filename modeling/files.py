"""Files that are whole or absent, whenever the process or the disk gives out."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import safetensors.torch
from torch import Tensor, nn


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A path has one writer at a time, so a second attempt reuses what a killed one left."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        error.filename = error.filename or str(path)  # A failed write does not name its file.
        raise
    finally:
        partial.unlink(missing_ok=True)


def save_tensors(
    path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None
) -> None:
    on_host = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    owners = {tensor.data_ptr(): name for name, tensor in on_host.items()}
    for name in on_host.keys() - owners.values():  # Tied weights, which the format refuses.
        on_host[name] = on_host[name].clone()
    with atomic_file(path) as file:
        file.write(safetensors.torch.save(on_host, metadata))


def weights_on_host(network: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.cpu() for name, tensor in network.state_dict().items()}


def save_json(path: Path, content: object) -> None:
    with atomic_file(path) as file:
        file.write(json.dumps(content, indent=2).encode() + b"\n")
