"""The recurrent heads as the report runs them: torch's own layer, once for each ending."""

import copy

import torch
from torch import Tensor, nn

from modeling.cloze.config import ScorerConfig
from modeling.cloze.recurrent import RNNHead
from modeling.cloze.vector_scorer import VectorScorer

LAYERS: dict[str, type[nn.GRU | nn.LSTM | nn.RNN]] = {
    "gru": nn.GRU,
    "lstm": nn.LSTM,
    "vanilla": nn.RNN,
}


class PlainRNNHead(nn.Module):
    """`RNNHead` for contexts without padding. It takes over the parameters of `shared`."""

    def __init__(self, shared: RNNHead, cell: str) -> None:
        super().__init__()
        sizes = shared.forwards.input.in_features, shared.forwards.state.in_features
        self.layer = LAYERS[cell](*sizes, batch_first=True, bidirectional=bool(shared.backwards))
        for suffix, direction in (("l0", shared.forwards), ("l0_reverse", shared.backwards)):
            if direction:
                for part, linear in (("ih", direction.input), ("hh", direction.state)):
                    setattr(self.layer, f"weight_{part}_{suffix}", linear.weight)
                    setattr(self.layer, f"bias_{part}_{suffix}", linear.bias)
        self.layer.flatten_parameters()
        self.attention = shared.attention

    def forward(self, context: Tensor, mask: Tensor, endings: Tensor) -> Tensor:
        stories, count, _ = endings.shape
        pairs = torch.cat([context.repeat_interleave(count, 0), endings.flatten(0, 1)[:, None]], 1)
        states, last = self.layer(pairs)
        final = torch.cat(list(last[0] if isinstance(last, tuple) else last), -1)
        if self.attention:
            query = self.attention.query(final)[:, None]
            weights = self.attention.energies(query, states[:, None]).softmax(-1)
            final = torch.cat([final, (weights @ states).squeeze(1)], -1)
        return final.view(stories, count, -1)


def plain_copy(scorer: VectorScorer, config: ScorerConfig) -> VectorScorer:
    plain = copy.deepcopy(scorer)
    assert isinstance(plain.reader, RNNHead)
    plain.reader = PlainRNNHead(plain.reader, config.kind)
    return plain
