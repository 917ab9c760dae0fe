"""The scorer of sentence vectors: standardisation, a head, and a logit for each ending."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from modeling.cloze.attention import Attention, AttentionHead
from modeling.cloze.config import ScorerConfig
from modeling.cloze.convolution import CNNHead
from modeling.cloze.examples import PADDING, Examples
from modeling.cloze.pooled import CosineHead, ProductHead, RankerHead
from modeling.cloze.recurrent import CELLS, RNNHead
from modeling.kernels import onednn_matmul

# Some encoders have constant dimensions, whose rounding noise must not be scaled up.
MIN_DEVIATION = 1e-5
SCORING_CELLS = 4096  # Sentences times endings in one scoring batch.

Head = RNNHead | AttentionHead | CNNHead | RankerHead | CosineHead | ProductHead


def _recurrent(config: ScorerConfig, width: int) -> Head:
    return RNNHead(width, config.kind, config.hidden_size, config.bidirectional, config.attention)


# A head maps (context, mask, endings) to [B, E, head.features], or, if it has no
# `features`, to the logits themselves, [B, E, 1].
HEADS: dict[str, Callable[[ScorerConfig, int], Head]] = {
    **dict.fromkeys(CELLS, _recurrent),
    "attention": lambda config, width: AttentionHead(
        width, str(config.attention), config.hidden_size
    ),
    "tcnn": lambda config, width: CNNHead(width, config.widths, config.filters, config.dense_size),
    "ranker": lambda config, width: RankerHead(width, config.hidden_size, config.dropout),
    "cosine": lambda config, width: CosineHead(),
    "linear": lambda config, width: ProductHead(width),
}


class VectorScorer(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, config: ScorerConfig, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))
        self.input_dropout = nn.Dropout(config.input_dropout)
        head = HEADS[config.kind](config, width)
        self.reader: nn.Module = head  # Stored state dicts have this key.
        self.dropout = nn.Dropout(config.dropout if head.features else 0)
        self.output = nn.Linear(head.features, 1) if head.features else nn.Identity()

    @classmethod
    def with_weights(cls, config: ScorerConfig, weights: Mapping[str, Tensor]) -> "VectorScorer":
        scorer = cls(config, len(weights["mean"]))
        scorer.load_state_dict(weights)
        return scorer.eval()

    def standardise_for(self, vectors: Tensor, stories: Examples) -> None:
        """Take each dimension's mean and deviation from the sentences of `stories` alone."""
        rows = torch.cat([stories.context, stories.endings], 1).unique()
        rows = rows[rows != PADDING]
        sums = torch.zeros(2, vectors.shape[1], dtype=torch.float64)
        for chunk in rows.split(4096):
            part = vectors[chunk].cpu().double()
            sums += torch.stack([part.sum(0), part.square().sum(0)])
        mean, mean_square = sums / len(rows)
        self.mean.copy_(mean)
        self.deviation.copy_((mean_square - mean.square()).clamp_min(MIN_DEVIATION**2).sqrt())

    def forward(self, context: Tensor, mask: Tensor, endings: Tensor) -> Tensor:
        """[B, L, D], [B, L] and [B, E, D] -> [B, E], the logit that each ending is the true one."""
        logits: Tensor = self.output(self.dropout(self.features(context, mask, endings)))
        return logits.squeeze(-1)

    def features(self, context: Tensor, mask: Tensor, endings: Tensor) -> Tensor:
        context = self.input_dropout((context - self.mean) / self.deviation)
        endings = self.input_dropout((endings - self.mean) / self.deviation)
        features: Tensor = self.reader(context, mask, endings)
        return features

    @torch.no_grad()
    @onednn_matmul()
    def score(self, vectors: Tensor, items: Examples) -> Tensor:
        """Return logits on the CPU, [items, E], with minus infinity for absent endings."""
        self.eval()
        vectors = vectors.to(self.mean.device)
        size = max(1, SCORING_CELLS // (items.context.shape[1] * items.endings.shape[1]))
        logits = [self(*batch.inputs(vectors)) for batch in items.batches(size, vectors.device)]
        return torch.cat(logits).cpu().masked_fill(items.endings == PADDING, -torch.inf)

    def attention_weights(self, vectors: Tensor, items: Examples) -> Tensor | None:
        """Return the weights that `score` uses, [items, E, L + 1], the ending's own last."""
        attention = next((part for part in self.modules() if isinstance(part, Attention)), None)
        if attention is None:
            return None
        batches: list[Tensor] = []
        # A hook sees the attention's real inputs, whichever head makes them.
        with attention.register_forward_hook(
            lambda _, inputs, __: batches.append(attention.weights(*inputs).cpu())
        ):
            self.score(vectors, items)
        width = items.context.shape[1] + 1
        return torch.cat([functional.pad(part, (width - part.shape[-1], 0)) for part in batches])
