"""Word vectors and a recurrent layer, whose final state stands for the sentence."""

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
        """Their shapes say what it is."""
        words, size = weights["embedding.weight"].shape
        shapes = [one.shape for name, one in weights.items() if name.endswith("weight_hh_l0")]
        cells = [CELLS_BY_GATES[rows // width](size, width) for rows, width in shapes]
        encoder = cls(nn.Embedding(words, size), cells)
        encoder.load_state_dict(weights)
        return encoder

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    def forward(self, words: Tensor, layout: PackedTokens) -> Tensor:
        """The words' vectors, [N, E] -> the final states side by side, [B, H]."""
        finals = []
        for backwards, cell in enumerate(self.directions):
            inputs = words.index_select(0, _mirrored(layout)) if backwards else words
            if isinstance(cell, nn.GRU):
                outputs = run_gru(cell, inputs, layout)
            else:
                assert isinstance(cell, nn.LSTM)
                zeros = inputs.new_zeros(len(layout.order), cell.hidden_size)
                outputs, _ = run_lstm(cell, inputs, layout, (zeros, zeros))
            finals.append(outputs.index_select(0, layout.last))
        return torch.cat(finals, 1)

    @torch.no_grad()
    @onednn_matmul()
    def vectors(self, sentences: Spans) -> Tensor:
        """[sentences, H], each of length 1, on the CPU."""
        order = sentences.lengths.argsort(kind="stable")
        batch_of = sentences.lengths[order].cumsum() // BATCH_TOKENS[self.device.type]
        states = []
        for rows in np.split(order, np.flatnonzero(np.diff(batch_of)) + 1):
            layout = PackedTokens.of(sentences[rows], self.device)
            words = self.embedding(layout.tokens.to(self.device, non_blocking=True))
            states.append(functional.normalize(self(words, layout)).cpu())
        return torch.cat(states)[torch.from_numpy(order.argsort())]


def _mirrored(layout: PackedTokens) -> Tensor:
    """For each token, where the one stands that is as far from its sequence's other end."""
    starts = torch.tensor([0, *layout.sizes]).cumsum(0).to(layout.steps.device, non_blocking=True)
    opposite = layout.steps[layout.last][layout.rows] - layout.steps
    places = torch.arange(len(opposite), device=opposite.device)
    return places - starts[layout.steps] + starts[opposite]
