"""A linear scorer of an ending's word and character n-grams, which never sees the story."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from modeling.cloze.score_cache import Texts
from modeling.cloze.text_scorer import TextScorer, concatenate

BUCKETS = 2**17  # For each kind of n-gram. Hashing leaves no vocabulary to store.


def ngram_features(endings: Sequence[str]) -> Any:
    """Return a sparse matrix, [endings, 2 * BUCKETS]. Stored weights depend on every setting."""
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.pipeline import make_union

    common = {"n_features": BUCKETS, "binary": True, "lowercase": False, "alternate_sign": False}
    words = HashingVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 3), **common)
    characters = HashingVectorizer(analyzer="char", ngram_range=(2, 5), **common)
    return make_union(words, characters).fit_transform(endings).tocsr()


class NgramScorer(TextScorer):
    weight: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(2 * BUCKETS))

    def forward(self, contexts: Texts, endings: Texts) -> Tensor:
        features = ngram_features(concatenate(endings))
        return torch.from_numpy(features @ self.weight.cpu().numpy()).float()
