"""Linear scorers, which scikit-learn solves in one go."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from modeling.cloze.examples import PADDING, Examples
from modeling.cloze.ngrams import NgramScorer, ngram_features
from modeling.cloze.vector_scorer import VectorScorer
from modeling.errors import require
from modeling.kernels import onednn_matmul

MAX_DENSE_VALUES = 2**28  # A gigabyte of features, of which the solver makes copies.


def solve(
    scorer: VectorScorer | NgramScorer, table: Any, examples: Examples, penalty: float
) -> None:
    """Logistic regression on the features of each true ending, the first, less each wrong one's."""
    from sklearn.linear_model import LogisticRegression

    stories, columns = (examples.endings[:, 1:] != PADDING).nonzero().T
    if isinstance(scorer, NgramScorer):
        features, rows = ngram_features(table), examples.endings
        gaps = features[rows[stories, 0].numpy()] - features[rows[stories, columns + 1].numpy()]
        weight = scorer.weight
    else:
        features = _features(scorer, table, examples)
        gaps = (features[stories, 0] - features[stories, columns + 1]).numpy()
        weight, bias = scorer.output.parameters()
        bias.data.zero_()
    # With no intercept, a pair turned round says the same, and gives the solver its two classes.
    signs = np.resize(np.array([1, -1], np.float32), len(stories))
    gaps = gaps * signs[:, None] if isinstance(gaps, np.ndarray) else gaps.multiply(signs[:, None])
    model = LogisticRegression(C=1 / penalty, fit_intercept=False, max_iter=1000).fit(gaps, signs)
    weight.data.copy_(torch.from_numpy(model.coef_).view_as(weight))


@torch.no_grad()
@onednn_matmul()
def _features(scorer: VectorScorer, vectors: Tensor, examples: Examples) -> Tensor:
    most = MAX_DENSE_VALUES // (3 * vectors.shape[1])
    require(
        examples.endings.numel() <= most,
        f"a linear model on these vectors takes at most {most:,} endings, and there are "
        f"{examples.endings.numel():,}; lower stories.limit or the number of wrong endings",
    )
    scorer.eval()
    vectors = vectors.to(scorer.mean.device)
    parts = [
        scorer.read(vectors[batch.context], batch.context != PADDING, vectors[batch.endings]).cpu()
        for batch in examples.batches(1024, vectors.device)
    ]
    return torch.cat(parts)
