"""The sentence pairs that the encoder-decoder benchmarks run on, and the work that they take."""

from dataclasses import dataclass

import numpy as np
import torch

from modeling.seq2seq.network import EncoderDecoder
from modeling.text.batches import Pairs, Spans
from modeling.text.vocabulary import END, FIRST_WORD

VALID_PAIRS = 500


@dataclass(frozen=True)
class Corpus:
    training: Pairs
    valid: Pairs
    words: int


def load_corpus(data: str | None) -> Corpus:
    return _read(data) if data else random_corpus()


def random_corpus(
    words: int = 50_000 + FIRST_WORD, sentences: int = 200_000, valid: int = VALID_PAIRS
) -> Corpus:
    """Draw words at Zipf's frequencies, which serves for speed and not for perplexity."""
    rng, weights = np.random.default_rng(0), 1 / np.arange(1, words - FIRST_WORD + 1)
    lengths = rng.gamma(4, 6, sentences).astype(int).clip(3, 100)
    tokens = FIRST_WORD + rng.choice(len(weights), lengths.sum(), p=weights / weights.sum())
    tokens[lengths.cumsum() - 1] = END
    text = Spans(tokens, lengths.cumsum() - lengths, lengths)
    pairs = Pairs(text[:-1], text[1:])
    return Corpus(pairs[valid:], pairs[:valid], words)


def _read(data: str) -> Corpus:
    """Prepare `data` as `next/t1-t2` does. Random pairs must not need these imports."""
    from pipelines.data.corpus.encoding import item_pairs
    from pipelines.data.sources import Sources
    from pipelines.runs.job import plan_job

    trainer = plan_job("next/t1-t2", {}, Sources.of(data)).trainer(torch.device("cpu"))
    prepared = trainer.prepare()
    (stage,), vocabularies = prepared.untrained.system.stages, prepared.untrained.vocabularies
    _, valid = item_pairs(stage, prepared.pairs.valid, vocabularies)
    sample = valid[:: max(1, len(valid) // VALID_PAIRS)][:VALID_PAIRS]
    return Corpus(prepared.pairs.pairs[stage.name], sample, len(vocabularies["text"]))


def lstm_operations(network: EncoderDecoder) -> int:
    """Count an LSTM's operations for one token."""
    return 2 * (network.decoder.weight_ih_l0.numel() + network.decoder.weight_hh_l0.numel())


def training_operations(network: EncoderDecoder, pairs: Pairs) -> float:
    """Count the forward and backward operations for each target token, without padding."""
    output, targets = network.output, pairs.target.lengths.sum()
    weights = output.head.weight.numel()
    clusters = zip(output.clusters, output.narrowings, output.tails, strict=True)
    for (low, high), projection, tail in clusters:
        in_cluster = np.mean((pairs.target.tokens >= low) & (pairs.target.tokens < high))
        weights += in_cluster * (projection.weight.numel() + tail.weight.numel())
    return 3 * (2 * weights + lstm_operations(network) * (1 + pairs.source.lengths.sum() / targets))
