"""A sentence encoder of word embeddings and a recurrent layer, whose final state is the vector."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from modeling.kernels import onednn_matmul, run_gru, run_lstm
from modeling.text.batches import PackedTokens, Spans

BATCH_TOKENS = {"cpu": 4096, "cuda": 65_536}
CELLS_BY_GATES: dict[int, type[nn.GRU | nn.LSTM]] = {3: nn.GRU, 4: nn.LSTM}


class RecurrentEncoder(nn.Module):
    def __init__(self, embedding: nn.Embedding, directions: Sequence[nn.GRU | nn.LSTM]) -> None:
        """A second direction reads from the sentence's end."""
        super().__init__()
        self.embedding = embedding
        self.directions = nn.ModuleList(directions)

    @classmethod
    def with_weights(cls, weights: Mapping[str, Tensor]) -> Self:
        """Rebuild an encoder from its state dict, whose shapes give its sizes and cells."""
        words, size = weights["embedding.weight"].shape
        shapes = [w.shape for name, w in weights.items() if name.endswith("weight_hh_l0")]
        cells = [CELLS_BY_GATES[rows // width](size, width) for rows, width in shapes]
        encoder = cls(nn.Embedding(words, size), cells)
        encoder.load_state_dict(weights)
        return encoder

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    def forward(self, words: Tensor, packed: PackedTokens) -> Tensor:
        """Map packed embeddings, [N, E], to the directions' concatenated final states, [B, H]."""
        finals = []
        for backwards, cell in enumerate(self.directions):
            inputs = words.index_select(0, _reversal(packed)) if backwards else words
            if isinstance(cell, nn.GRU):
                outputs = run_gru(cell, inputs, packed)
            else:
                assert isinstance(cell, nn.LSTM)
                zeros = inputs.new_zeros(len(packed.order), cell.hidden_size)
                outputs, _ = run_lstm(cell, inputs, packed, (zeros, zeros))
            finals.append(outputs.index_select(0, packed.last))
        return torch.cat(finals, 1)

    @torch.no_grad()
    @onednn_matmul()
    def vectors(self, sentences: Spans) -> Tensor:
        """Return unit vectors, [sentences, H], on the CPU."""
        order = sentences.lengths.argsort(kind="stable")
        batch_of = sentences.lengths[order].cumsum() // BATCH_TOKENS[self.device.type]
        states = []
        for rows in np.split(order, np.flatnonzero(np.diff(batch_of)) + 1):
            packed = PackedTokens.of(sentences[rows], self.device)
            words = self.embedding(packed.tokens.to(self.device, non_blocking=True))
            states.append(functional.normalize(self(words, packed)).cpu())
        return torch.cat(states)[torch.from_numpy(order.argsort())]


def _reversal(packed: PackedTokens) -> Tensor:
    """Return the index that reverses each packed sequence."""
    starts = torch.tensor([0, *packed.sizes]).cumsum(0).to(packed.steps.device, non_blocking=True)
    opposite = packed.steps[packed.last][packed.rows] - packed.steps
    indices = torch.arange(len(opposite), device=opposite.device)
    return indices - starts[packed.steps] + starts[opposite]
