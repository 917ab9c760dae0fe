"""An LSTM's log-likelihood of given sentences, after a context or on their own."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from modeling.seeds import seeded_rng
from modeling.seq2seq.decoding import DecodingConfig, decode
from modeling.seq2seq.network import EncoderDecoder
from modeling.seq2seq.objective import shared_log_likelihoods
from modeling.text.batches import Spans
from modeling.text.vocabulary import END, Vocabulary
from pipelines.data.corpus.sequences import Sentence, Stage

REFERENCES = 16
BURN_IN = 2  # Drawn first and dropped, as they still show the empty start.

Likelihood = tuple[float, int]  # A log-probability, and the number of tokens that share it.


def reference_contexts(
    stage: Stage, network: EncoderDecoder, vocabularies: Mapping[str, Vocabulary]
) -> list[list[Sentence]]:
    """Sample contexts from the network, each after the last, so that they are typical.

    It has never read an empty context. A sentence's own probability is its mean after these.
    """
    rng = seeded_rng(0, "references")
    sampling = DecodingConfig(sample=True, top_k=0, unknown=True)  # Its real contexts hold `<unk>`.
    contexts = [[Sentence()]] * REFERENCES
    for _ in range(BURN_IN + 1):
        sources = Spans.of(stage.source.encode(context, vocabularies) for context in contexts)
        drawn = decode(network, sources, stage.target.grammar, sampling, rng)
        contexts = [[stage.target.decode(sample.tokens, vocabularies)] for (sample,) in drawn]
    return contexts


def stage_likelihoods(
    stage: Stage,
    network: EncoderDecoder,
    vocabularies: Mapping[str, Vocabulary],
    contexts: Sequence[Sequence[Sentence]],
    endings: Sequence[Sequence[Sentence]],
) -> list[list[Likelihood]]:
    """Return each ending's likelihood. For an empty context it is the marginal one."""
    # An ending without an event is the closing mark alone.
    targets = [
        [tuple(stage.target.encode([ending], vocabularies) or [END]) for ending in group]
        for group in endings
    ]
    groups = list(zip(contexts, targets, strict=True))
    conditional = [(context, ids) for context, ids in groups if context]
    bare = list(dict.fromkeys(target for context, ids in groups if not context for target in ids))
    references = reference_contexts(stage, network, vocabularies) if bare else []
    queries = [*conditional, *((context, bare) for context in references)]
    log_probs = shared_log_likelihoods(
        network,
        Spans.of(stage.source.encode(context, vocabularies) for context, _ in queries),
        [ids for _, ids in queries],
    )
    after_references = log_probs[len(conditional) :]
    means = np.logaddexp.reduce(after_references) - math.log(REFERENCES) if bare else []
    marginal, in_context = dict(zip(bare, means, strict=True)), iter(log_probs)
    scores = (
        next(in_context) if context else [marginal[target] for target in ids]
        for context, ids in groups
    )
    return [
        [(float(score), len(target)) for score, target in zip(row, ids, strict=True)]
        for row, ids in zip(scores, targets, strict=True)
    ]
