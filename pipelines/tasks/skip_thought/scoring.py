"""A skip-thought model's perplexities, and nearest neighbours among its vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from modeling.metrics import bootstrap
from modeling.metrics.intervals import Estimate, with_reference
from modeling.skip_thought.network import SkipThought
from modeling.skip_thought.objective import log_likelihoods, token_counts
from modeling.text.batches import Pairs
from modeling.text.vocabulary import Vocabulary
from pipelines.data.corpus.encoding import item_pairs
from pipelines.data.corpus.sequences import TEXT, Item, Stage
from pipelines.embedding.sentence_encoder import SentenceEncoder
from pipelines.output_cache import cached_outputs
from pipelines.results import MAX_SAMPLES, evenly_spaced

STAGE = Stage(TEXT, TEXT)
DECODERS = {"perplexity": [0, 1], "previous_perplexity": [0], "next_perplexity": [1]}


def pairs_of(items: Sequence[Item], vocabulary: Vocabulary) -> Pairs:
    return item_pairs(STAGE, items, {TEXT.kind: vocabulary})[1]


def perplexities(
    network: SkipThought, vocabulary: Vocabulary, items: Sequence[Item]
) -> dict[str, Estimate]:
    pairs, documents = pairs_of(items, vocabulary), [item.document for item in items]
    rows = cached_outputs(
        "likelihoods",
        lambda new: list(log_likelihoods(network, pairs_of(new, vocabulary))),
        items,
        np.array,
    )
    scores, tokens = np.array(rows), token_counts(pairs)
    # Over another vocabulary, they would be the perplexities of another task.
    reference = vocabulary.words, pairs.source.tokens.tolist(), pairs.target.tokens.tolist()
    return {
        name: with_reference(
            reference,
            bootstrap.perplexity(scores[:, sides].sum(1), tokens[:, sides].sum(1), documents),
        )
        for name, sides in DECODERS.items()
    }


def nearest_sentences(encoder: SentenceEncoder, items: Sequence[Item]) -> list[dict[str, Any]]:
    """Return the nearest different sentence for each of an evenly spaced sample."""
    sampled = [tuple(items[row].target.tokens) for row in evenly_spaced(len(items), MAX_SAMPLES)]
    distinct = list(dict.fromkeys(sampled))
    if len(distinct) < 2:
        return []
    vectors = encoder.encode_tokens(distinct)
    cosines, rows = (vectors @ vectors.T).fill_diagonal_(-torch.inf).max(1)
    join = encoder.tokenizer.join
    neighbours = {
        tokens: {"sentence": join(tokens), "nearest": join(distinct[row]), "cosine": cosine}
        for tokens, row, cosine in zip(distinct, rows.tolist(), cosines.tolist(), strict=True)
    }
    return [neighbours[tokens] for tokens in sampled]
