"""How likely a network finds given sentences, after a context or on their own."""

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
FORGOTTEN_SENTENCES = 2  # Drawn first and dropped, as they still show the empty start.

Likelihood = tuple[float, int]  # A log-probability, and the number of tokens that share it.


def reference_contexts(
    stage: Stage, network: EncoderDecoder, vocabularies: Mapping[str, Vocabulary]
) -> list[list[Sentence]]:
    """Sentences that the network draws, each after the last, so they are like those it knows.

    It has never read an empty context. A sentence's own probability is its mean after these.
    """
    rng = seeded_rng(0, "references")
    sampling = DecodingConfig(sample=True, top_k=0, unknown=True)  # Its real contexts hold `<unk>`.
    contexts = [[Sentence()]] * REFERENCES
    for _ in range(FORGOTTEN_SENTENCES + 1):
        sources = Spans.of(stage.source.encode(context, vocabularies) for context in contexts)
        drawn = decode(network, sources, stage.target.grammar, sampling, rng)
        contexts = [[stage.target.decode(one.tokens, vocabularies)] for (one,) in drawn]
    return contexts


def stage_likelihoods(
    stage: Stage,
    network: EncoderDecoder,
    vocabularies: Mapping[str, Vocabulary],
    contexts: Sequence[Sequence[Sentence]],
    endings: Sequence[Sequence[Sentence]],
) -> list[list[Likelihood]]:
    # An ending without an event is the closing mark alone.
    targets = [
        [tuple(stage.target.encode([one], vocabularies) or [END]) for one in several]
        for several in endings
    ]
    told = [(context, own) for context, own in zip(contexts, targets, strict=True) if context]
    untold = (own for context, own in zip(contexts, targets, strict=True) if not context)
    alone = list(dict.fromkeys(target for own in untold for target in own))
    references = reference_contexts(stage, network, vocabularies) if alone else []
    asked = [*told, *((context, alone) for context in references)]
    found = shared_log_likelihoods(
        network,
        Spans.of(stage.source.encode(context, vocabularies) for context, _ in asked),
        [own for _, own in asked],
    )
    means = np.logaddexp.reduce(found[len(told) :]) - math.log(REFERENCES) if alone else []
    on_its_own, in_context = dict(zip(alone, means, strict=True)), iter(found)
    scores = (
        next(in_context) if context else [on_its_own[target] for target in own]
        for context, own in zip(contexts, targets, strict=True)
    )
    return [
        [(float(score), len(target)) for score, target in zip(row, own, strict=True)]
        for row, own in zip(scores, targets, strict=True)
    ]
