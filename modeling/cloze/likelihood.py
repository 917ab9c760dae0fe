"""An ending's score from how likely a language model finds it, with the story and without."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from modeling.cloze.fine_tuned import FineTunedScorer
from modeling.cloze.packing import cut_to_fit, read_endings
from modeling.cloze.score_cache import Texts
from modeling.cloze.text_scorer import TextScorer, concatenate, nested_like
from modeling.errors import require
from modeling.hf.backbones import Transformer
from modeling.kernels import onednn_matmul

# Gives each ending, item after item, its log-probability and its number of tokens.
Likelihoods = Callable[[Texts, Texts], Sequence[tuple[float, int]]]


@dataclass(frozen=True)
class LikelihoodConfig:
    prior_weight: float = 1.0
    per_token: bool = False
    context: bool = True  # Without it, the score is the ending's own likelihood: a control.

    def __post_init__(self) -> None:
        require(0 <= self.prior_weight <= 2, "likelihood.prior_weight must be from 0 to 2")

    def logits(self, given_story: Tensor, alone: Tensor, tokens: Tensor) -> Tensor:
        logits = given_story - self.prior_weight * alone if self.context else alone
        return logits / tokens if self.per_token else logits


class LikelihoodScorer(TextScorer):
    """Asks a model that stays as it is."""

    def __init__(self, likelihoods: Likelihoods, config: LikelihoodConfig) -> None:
        super().__init__()
        self.likelihoods, self.config = likelihoods, config

    def forward(self, contexts: Texts, endings: Texts) -> Tensor:
        return self.config.logits(*self.terms(contexts, endings))

    def terms(self, contexts: Texts, endings: Texts) -> Tensor:
        """[3, endings], the arguments of `LikelihoodConfig.logits`."""
        given_story, tokens = torch.tensor(self.likelihoods(contexts, endings)).T
        alone, _ = torch.tensor(self.likelihoods([[]], [concatenate(endings)])).T
        return torch.stack([given_story, alone, tokens])


class FineTunedLikelihoodScorer(FineTunedScorer):
    def __init__(
        self, transformer: Transformer, config: LikelihoodConfig, precision: str = "auto"
    ) -> None:
        super().__init__(transformer, precision)
        self.config = config

    def read(self, contexts: Texts, endings: Texts) -> Tensor:
        given_story, tokens = log_likelihoods(self.transformer, contexts, endings)
        alone = torch.zeros_like(given_story)
        if self.config.prior_weight or not self.config.context:
            alone, _ = log_likelihoods(self.transformer, [[]], [concatenate(endings)])
        return self.config.logits(given_story, alone, tokens)


@torch.no_grad()
@onednn_matmul()
def ending_log_likelihoods(
    transformer: Transformer, contexts: Texts, endings: Texts
) -> list[list[tuple[float, int]]]:
    """For each ending of each context, which may be empty: its log-probability and its tokens."""
    if not any(endings):
        return [[] for _ in endings]
    sums, tokens = log_likelihoods(transformer.eval(), contexts, endings)
    return nested_like(list(zip(sums.tolist(), tokens.tolist(), strict=True)), endings)


def log_likelihoods(
    transformer: Transformer, contexts: Texts, endings: Texts
) -> tuple[Tensor, Tensor]:
    device, space = transformer.device, transformer.word_separator
    spaced = [
        [space + one if context else one for one in some]
        for context, some in zip(contexts, endings, strict=True)
    ]
    stories, candidates = cut_to_fit(
        transformer.tokens([" ".join(context) for context in contexts]),
        nested_like(transformer.tokens(concatenate(spaced)), endings),
        transformer.max_tokens - 1,
    )
    stories = [[transformer.start_token, *story] for story in stories]
    # The story's last token opens each ending, whose own states then predict all of it.
    inputs = [
        [[story[-1], *one[:-1]] for one in some]
        for story, some in zip(stories, candidates, strict=True)
    ]
    lengths = np.array([len(one) for one in concatenate(candidates)])
    targets, starts = np.array(concatenate(concatenate(candidates))), lengths.cumsum() - lengths
    sums = torch.zeros(len(lengths), device=device)
    for read in read_endings(transformer, [story[:-1] for story in stories], inputs):
        both = np.stack([read.owners, targets[starts[read.owners] + read.places]])
        owners, wanted = torch.from_numpy(both).to(device, non_blocking=True)
        losses = functional.cross_entropy(read.outputs.float(), wanted, reduction="none")
        sums = sums.index_add(0, owners, -losses)
    return sums, torch.from_numpy(lengths).to(device, non_blocking=True)
