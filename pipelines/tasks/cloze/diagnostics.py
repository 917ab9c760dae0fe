"""Context ablations, which show whether a scorer reads the story and which sentences of it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from modeling.cloze.examples import PADDING, Examples
from modeling.cloze.negatives import draw_unlike
from modeling.seeds import seeded_rng
from pipelines.data.records import ClozeItem
from pipelines.results import Result, evenly_spaced
from pipelines.tasks.cloze.keys import story_keys
from pipelines.tasks.cloze.predictor import ClozePredictor
from pipelines.tasks.cloze.scoring import SwapLogits, accuracy
from pipelines.tasks.cloze.table import SentenceTable

SWAPPED, REMOVED = "accuracy_swapped_context", "accuracy_without_context"
SLOW_MODEL_ITEMS = 500  # Reading all of them twice more would take longer than most trainings.


def diagnose(predictor: ClozePredictor, result: Result) -> None:
    """Add the accuracies with a swapped and an empty context. A slow model gets a sample's."""
    is_slow = predictor.family.is_slow
    for split, outputs in list(result.outputs.items())[-1 if is_slow else 0 :]:
        total = len(outputs.items)
        rows = list(evenly_spaced(total, SLOW_MODEL_ITEMS if is_slow else total))
        items = [outputs.items[row] for row in rows]
        if len(rows) < total:
            result.data.notes.append(
                f"The accuracies with another story and with none are on {len(rows):,} evenly "
                f"spaced items of the {total:,} in {split}."
            )
        probe = ContextProbe(predictor, items)
        result.scores[split][REMOVED] = accuracy(items, probe.without_context())
        if (logits := probe.with_swapped_context()) is not None:
            result.scores[split][SWAPPED] = accuracy(items, logits)
            swap = SwapLogits(items, outputs.logits[rows], logits)
            result.outputs[split] = outputs._replace(swap=swap)


class ContextProbe:
    """Scores items again with their contexts changed. Its logits are calibrated."""

    def __init__(self, predictor: ClozePredictor, items: Sequence[ClozeItem]) -> None:
        table = SentenceTable(items)
        self.predictor, self.items = predictor, items
        self.table = predictor.family.table(table.sentences)
        self.examples = table.examples(items)

    def without_context(self) -> Tensor:
        empty = torch.full((len(self.items), 1), PADDING)
        return self._logits(Examples(empty, self.examples.endings))

    def with_swapped_context(self) -> Tensor | None:
        """Return logits with each context taken from another story, or None if there is none."""
        stories = np.array(story_keys(self.items))
        if (stories == stories[0]).all():
            return None
        others = torch.from_numpy(draw_unlike(stories, 1, seeded_rng(0, "swapped contexts"))[:, 0])
        return self._logits(Examples(self.examples.context[others], self.examples.endings))

    def attention(self, rows: Tensor, choices: Tensor) -> Tensor | None:
        """Return the attention for the chosen ending, [rows, L + 1], with its own weight last."""
        weights = self.predictor.scorer.attention_weights(self.table, self.examples[rows])
        return None if weights is None else weights[torch.arange(len(rows)), choices]

    def support(self, rows: Tensor, choices: Tensor, reach: int) -> Tensor:
        """Return the probability that the chosen ending loses without each context sentence.

        The shape is [rows, last `reach` sentences at most], with zero where a story is shorter.
        """
        examples = self.examples[rows]
        context = examples.context

        def probability(context: Tensor) -> Tensor:
            probabilities = self._logits(Examples(context, examples.endings)).softmax(1)
            return probabilities[torch.arange(len(rows)), choices]

        full, drops = probability(context), []
        for column in range(context.shape[1])[-reach:]:
            rest = torch.cat([context[:, :column], context[:, column + 1 :]], 1)
            drop = full - probability(functional.pad(rest, (1, 0), value=PADDING))
            drops.append(drop * (context[:, column] != PADDING))
        return torch.stack(drops, 1)

    def _logits(self, examples: Examples) -> Tensor:
        return self.predictor.raw_logits(self.table, examples) / self.predictor.temperature
