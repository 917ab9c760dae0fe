"""Hard wrong endings: of a story's candidates, those that the model now likes best."""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from modeling.cloze.examples import Examples
from modeling.files import save_tensors


class Miner:
    """It keeps an epoch's finds in `folder`: a run that resumes within it has other weights."""

    def __init__(self, score: Callable[[Examples], Tensor], folder: Path | None) -> None:
        self.score = score
        self.path = folder / "hard-endings.safetensors" if folder else None

    def hardest(self, candidates: Examples, count: int, epoch: int) -> Tensor:
        """[stories, count]"""
        if (
            self.path
            and self.path.exists()
            and int((kept := load_file(self.path))["epoch"]) == epoch
        ):
            return kept["rows"].clone()
        rows = candidates.endings.gather(1, self.score(candidates).topk(count).indices)
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            save_tensors(self.path, {"epoch": torch.tensor(epoch), "rows": rows})
        return rows
