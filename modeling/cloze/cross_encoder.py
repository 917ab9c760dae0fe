"""A pretrained encoder that reads story and ending together, and gives the ending a logit."""

import torch
from torch import Tensor, nn

from modeling.cloze.fine_tuned import FineTunedScorer
from modeling.cloze.packing import ending_outputs
from modeling.cloze.pairs import PairTemplate
from modeling.cloze.score_cache import Texts
from modeling.cloze.text_scorer import concatenate
from modeling.hf.backbones import Transformer


class CrossEncoder(FineTunedScorer):
    """Scorer that mean-pools an ending's states. With `shared`, the context sees no ending."""

    def __init__(self, transformer: Transformer, shared: bool, precision: str = "auto") -> None:
        super().__init__(transformer, precision)
        self.shared = shared
        self.output = nn.Linear(transformer.model.config.hidden_size, 1, bias=False)
        nn.init.normal_(self.output.weight, std=0.02)
        self.template = PairTemplate.of(transformer.tokenizer)

    def _forward(self, contexts: Texts, endings: Texts) -> Tensor:
        transformer, ending_type = self.transformer, self.template.ending_type
        stories, candidates = self.template.encode(transformer, contexts, endings, prefix=" ")
        lengths = torch.tensor([len(ending) for ending in concatenate(candidates)])
        sums = torch.zeros(len(lengths), device=transformer.device)
        for batch in ending_outputs(transformer, stories, candidates, self.shared, ending_type):
            ending_ids = torch.from_numpy(batch.ending_ids).to(sums.device, non_blocking=True)
            sums = sums.index_add(0, ending_ids, self.output(batch.outputs)[:, 0].float())
        return sums / lengths.to(sums.device, non_blocking=True)
