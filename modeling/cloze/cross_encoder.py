"""A pretrained encoder that reads story and ending together, and gives the ending a logit."""

import torch
from torch import Tensor, nn

from modeling.backbones import Transformer
from modeling.cloze.memory import Texts
from modeling.cloze.packing import cut_to_fit, read_endings
from modeling.cloze.texts import flat, nested_like
from modeling.cloze.tuned import TunedScorer


class CrossEncoder(TunedScorer):
    """With `shared`, where the backbone allows it, the context attends to no ending."""

    def __init__(self, transformer: Transformer, shared: bool, precision: str = "auto") -> None:
        super().__init__(transformer, precision)
        self.shared = shared
        self.output = nn.Linear(transformer.model.config.hidden_size, 1, bias=False)
        nn.init.normal_(self.output.weight, std=0.02)
        # The tokeniser's own way to join two texts.
        pair = transformer.tokenizer("a", "b")
        tokens, parts = pair["input_ids"], pair.sequence_ids()
        first, second = parts.index(0), parts.index(1)
        self.opening = tokens[:first]
        self.middle = tokens[first + parts.count(0) : second]
        self.closing = tokens[second + parts.count(1) :]
        self.ending_type = pair["token_type_ids"][second] if "token_type_ids" in pair else None

    def read(self, contexts: Texts, endings: Texts) -> Tensor:
        transformer = self.transformer
        stories, candidates = cut_to_fit(
            transformer.tokens([" ".join(context) for context in contexts]),
            nested_like(transformer.tokens([f" {one}" for one in flat(endings)]), endings),
            transformer.max_tokens - len(self.opening + self.middle + self.closing),
        )
        stories = [self.opening + story + self.middle for story in stories]
        candidates = [[one + self.closing for one in some] for some in candidates]
        lengths = torch.tensor([len(one) for one in flat(candidates)])
        sums = torch.zeros(len(lengths), device=transformer.device)
        for part in read_endings(transformer, stories, candidates, self.shared, self.ending_type):
            owners = torch.from_numpy(part.owners).to(sums.device, non_blocking=True)
            sums = sums.index_add(0, owners, self.output(part.outputs)[:, 0].float())
        return sums / lengths.to(sums.device, non_blocking=True)
