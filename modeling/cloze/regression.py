"""Linear scorers, fitted by scikit-learn's logistic regression."""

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
    """Fit the scorer to the features of each true ending, the first, minus each wrong one's."""
    from sklearn.linear_model import LogisticRegression

    stories, columns = (examples.endings[:, 1:] != PADDING).nonzero().T
    if isinstance(scorer, NgramScorer):
        features, rows = ngram_features(table), examples.endings
        diffs = features[rows[stories, 0].numpy()] - features[rows[stories, columns + 1].numpy()]
        weight = scorer.weight
    else:
        features = _features(scorer, table, examples)
        diffs = (features[stories, 0] - features[stories, columns + 1]).numpy()
        weight, bias = scorer.output.parameters()
        bias.data.zero_()
    # With no intercept, a pair turned round says the same, and gives the solver its two classes.
    signs = np.resize(np.array([1, -1], np.float32), len(stories))
    x = diffs * signs[:, None] if isinstance(diffs, np.ndarray) else diffs.multiply(signs[:, None])
    model = LogisticRegression(C=1 / penalty, fit_intercept=False, max_iter=1000).fit(x, signs)
    weight.data.copy_(torch.from_numpy(model.coef_).view_as(weight))


@torch.no_grad()
@onednn_matmul()
def _features(scorer: VectorScorer, vectors: Tensor, examples: Examples) -> Tensor:
    max_endings = MAX_DENSE_VALUES // (3 * vectors.shape[1])
    require(
        examples.endings.numel() <= max_endings,
        f"a linear model on these vectors takes at most {max_endings:,} endings, and there are "
        f"{examples.endings.numel():,}; lower stories.limit or the number of wrong endings",
    )
    scorer.eval()
    vectors = vectors.to(scorer.mean.device)
    batches = examples.batches(1024, vectors.device)
    return torch.cat([scorer.features(*batch.inputs(vectors)).cpu() for batch in batches])
