"""An ending's score from how likely a language model finds it, with the story and without."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from modeling.cloze.fine_tuned import FineTunedScorer
from modeling.cloze.packing import ending_outputs, tokenize
from modeling.cloze.score_cache import Texts
from modeling.cloze.text_scorer import TextScorer, concatenate, nested_like
from modeling.errors import require
from modeling.hf.backbones import Transformer
from modeling.kernels import onednn_matmul

# Returns the log-probability and the number of tokens of each ending, item after item.
Likelihoods = Callable[[Texts, Texts], Sequence[tuple[float, int]]]


@dataclass(frozen=True)
class LikelihoodConfig:
    prior_weight: float = 1.0
    per_token: bool = False
    context: bool = True  # Without it, the score is the ending's own likelihood: a control.

    def __post_init__(self) -> None:
        require(0 <= self.prior_weight <= 2, "likelihood.prior_weight must be from 0 to 2")

    def logits(self, conditional: Tensor, prior: Tensor, tokens: Tensor) -> Tensor:
        logits = conditional - self.prior_weight * prior if self.context else prior
        return logits / tokens if self.per_token else logits


class LikelihoodScorer(TextScorer):
    """Scorer that asks a frozen language model for likelihoods."""

    def __init__(self, likelihoods: Likelihoods, config: LikelihoodConfig) -> None:
        super().__init__()
        self.likelihoods, self.config = likelihoods, config

    def forward(self, contexts: Texts, endings: Texts) -> Tensor:
        return self.config.logits(*self.terms(contexts, endings))

    def terms(self, contexts: Texts, endings: Texts) -> Tensor:
        """Return the arguments of `LikelihoodConfig.logits`, stacked as [3, endings]."""
        conditional, tokens = torch.tensor(self.likelihoods(contexts, endings)).T
        prior, _ = torch.tensor(self.likelihoods([[]], [concatenate(endings)])).T
        return torch.stack([conditional, prior, tokens])


class FineTunedLikelihoodScorer(FineTunedScorer):
    """Scorer by the likelihoods of a language model that learns from the scores."""

    def __init__(
        self, transformer: Transformer, config: LikelihoodConfig, precision: str = "auto"
    ) -> None:
        super().__init__(transformer, precision)
        self.config = config

    def _forward(self, contexts: Texts, endings: Texts) -> Tensor:
        conditional, tokens = log_likelihoods(self.transformer, contexts, endings)
        prior = torch.zeros_like(conditional)
        if self.config.prior_weight or not self.config.context:
            prior, _ = log_likelihoods(self.transformer, [[]], [concatenate(endings)])
        return self.config.logits(conditional, prior, tokens)


@torch.no_grad()
@onednn_matmul()
def ending_log_likelihoods(
    transformer: Transformer, contexts: Texts, endings: Texts
) -> list[list[tuple[float, int]]]:
    """Return (log-probability, token count) for each ending of each context, which may be empty."""
    if not any(endings):
        return [[] for _ in endings]
    sums, tokens = log_likelihoods(transformer.eval(), contexts, endings)
    return nested_like(list(zip(sums.tolist(), tokens.tolist(), strict=True)), endings)


def log_likelihoods(
    transformer: Transformer, contexts: Texts, endings: Texts
) -> tuple[Tensor, Tensor]:
    """Return the log-probability, with its gradient, and the token count of each ending."""
    device, space = transformer.device, transformer.word_separator
    spaced = [
        [space + ending if context else ending for ending in group]
        for context, group in zip(contexts, endings, strict=True)
    ]
    stories, candidates = tokenize(transformer, contexts, spaced, special_tokens=1)
    stories = [[transformer.start_token, *story] for story in stories]
    # The story's last token opens each ending, whose own states then predict all of it.
    inputs = [
        [[story[-1], *ending[:-1]] for ending in group]
        for story, group in zip(stories, candidates, strict=True)
    ]
    lengths = np.array([len(ending) for ending in concatenate(candidates)])
    targets, starts = np.array(concatenate(concatenate(candidates))), lengths.cumsum() - lengths
    sums = torch.zeros(len(lengths), device=device)
    for batch in ending_outputs(transformer, [story[:-1] for story in stories], inputs):
        indices = np.stack([batch.ending_ids, targets[starts[batch.ending_ids] + batch.offsets]])
        ending_ids, labels = torch.from_numpy(indices).to(device, non_blocking=True)
        losses = functional.cross_entropy(batch.outputs.float(), labels, reduction="none")
        sums = sums.index_add(0, ending_ids, -losses)
    return sums, torch.from_numpy(lengths).to(device, non_blocking=True)
