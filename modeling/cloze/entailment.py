"""An entailment (NLI) model as a scorer: the story is the premise, and an ending the hypothesis."""

from collections.abc import Mapping
from copy import deepcopy
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from tqdm.auto import tqdm

from modeling.batching import by_length
from modeling.cloze.fine_tuned import FineTunedScorer
from modeling.cloze.packing import BATCH_TOKENS, EMPTY, layout_of, pack
from modeling.cloze.pairs import PairTemplate
from modeling.cloze.score_cache import Texts
from modeling.cloze.text_scorer import concatenate
from modeling.errors import require
from modeling.hf.backbones import Transformer
from modeling.kernels import map_batches, quantize_linear_layers

# Prefixes of the two labels, lowercased. A model of two classes has no contradiction.
ENTAILED, CONTRADICTED = ("entail",), ("contradict", "not_entail", "not entail", "non_entail")


class EntailmentScorer(FineTunedScorer):
    """Scorer whose logit is that of entailment minus that of contradiction."""

    int8 = False

    def __init__(self, transformer: Transformer, precision: str = "auto") -> None:
        super().__init__(transformer, precision)
        self.template = PairTemplate.of(transformer.tokenizer)
        self.entailed, self.contradicted = label_columns(transformer.model.config.id2label)

    def enable_int8(self) -> None:
        """Multiply in int8 from now on. The weights must then stay as they are."""
        self.int8, self.precision = True, "float32"

    def _forward(self, contexts: Texts, endings: Texts) -> Tensor:
        model = self._int8_model if self.int8 else self.transformer.model
        return self._scores(model, contexts, endings)

    @cached_property
    def _int8_model(self) -> Any:
        """A quantized copy, which leaves the exact weights for saving and for further training."""
        exact = self.transformer.model
        model = deepcopy(exact, {id(weights): weights for weights in exact.parameters()})

        def calibrate(texts: list[str]) -> None:
            half = len(texts) // 2
            for *story, ending in (texts[:half], texts[half:]):
                self._scores(model, [story], [[ending]])

        quantize_linear_layers(model.base_model, self.transformer.device, calibrate)
        return model

    def _scores(self, model: Any, contexts: Texts, endings: Texts) -> Tensor:
        transformer, device = self.transformer, self.transformer.device
        rows = pack(*self.template.encode(transformer, contexts, endings), shared=False)
        # Without a pad token, a decoder's head cannot find the end of a row in a batch.
        pad = model.config.pad_token_id
        budget = 0 if pad is None else BATCH_TOKENS[device.type]
        batches = list(by_length([row.length for row in rows], budget, transformer.can_pad))
        quiet = self.training or None
        bar = tqdm(desc="Scoring", total=len(rows), leave=False, delay=5, disable=quiet)

        def score(batch: list[int]) -> Tensor:
            layout = layout_of([rows[index] for index in batch])
            tokens, _, ending_ids, _ = torch.from_numpy(layout).to(device, non_blocking=True)
            real = ending_ids != EMPTY
            inputs = {"input_ids": tokens.where(real, pad or 0), "attention_mask": real.long()}
            if self.template.ending_type is not None:
                inputs["token_type_ids"] = (ending_ids >= 0) * self.template.ending_type
            logits: Tensor = model(**inputs).logits.float()
            bar.update(len(batch))
            return logits[:, self.entailed] - logits[:, self.contradicted]

        with bar:
            scores = torch.cat(map_batches(score, batches, device))
        return scores[torch.tensor(concatenate(batches)).argsort().to(device, non_blocking=True)]


def label_columns(id2label: Mapping[int, str]) -> tuple[int, int]:
    """Return the columns of entailment and of contradiction, which vary from model to model."""
    entailed, contradicted = (
        [column for column, label in id2label.items() if label.lower().startswith(prefixes)]
        for prefixes in (ENTAILED, CONTRADICTED)
    )
    require(
        len(entailed) == len(contradicted) == 1,
        f"the backbone's labels are {', '.join(list(id2label.values())[:5])}, and an entailment "
        "model needs `entailment` and `contradiction` in the id2label of its config.json; name "
        "one such as cross-encoder/nli-deberta-v3-base",
    )
    return entailed[0], contradicted[0]
