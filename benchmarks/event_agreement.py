"""How far the events of a parser, working on our tokens, agree with those of gold trees."""

import argparse
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from modeling.devices import choose_device
from modeling.errors import UserError, require
from modeling.metrics.intervals import Estimate
from modeling.text.events import Event
from pipelines.data.parsing import PARSERS, ParserConfig, extract_events, load_parser
from pipelines.data.readers import read_documents
from pipelines.data.tokenizer import Tokenizer, fold_tree

RESAMPLES = 10_000


def sentence_counts(gold: Sequence[Event], predicted: Sequence[Event]) -> list[int]:
    """Count gold, predicted and shared events, shared verbs, and a first event and its match."""
    shared = Counter(gold) & Counter(predicted)
    verbs = Counter(event.verb for event in gold) & Counter(event.verb for event in predicted)
    first = bool(gold and predicted) and gold[0] == predicted[0]
    return [len(gold), len(predicted), shared.total(), verbs.total(), bool(gold), first]


def scores(counts: NDArray[np.int64]) -> dict[str, NDArray[np.float64]]:
    gold, predicted, shared, verbs, firsts, right_firsts = counts.T
    table = {}
    for name, hits in (("event", shared), ("verb", verbs)):
        table[f"{name} precision"] = hits / np.maximum(predicted, 1)
        table[f"{name} recall"] = hits / np.maximum(gold, 1)
        table[f"{name} F1"] = 2 * hits / np.maximum(gold + predicted, 1)
    return table | {"first-event accuracy": right_firsts / np.maximum(firsts, 1)}


def agreement(counts: NDArray[np.int64]) -> dict[str, Estimate]:
    """Estimate each score from a row of counts for each document, by the bootstrap."""
    rows = len(counts)
    draws = np.random.default_rng(0).multinomial(rows, np.full(rows, 1 / rows), RESAMPLES)
    resampled = scores(draws @ counts)
    estimates = {}
    for name, value in scores(counts.sum(axis=0)).items():
        low, high = np.percentile(resampled[name], [2.5, 97.5])
        estimates[name] = Estimate(float(value), float(low), float(high))
    return estimates


def report(treebank: str, config: ParserConfig, language: str, device: str) -> None:
    parser = load_parser(config, language, choose_device(device))
    tokenizer = Tokenizer(language)
    rows, sentences = [], 0
    for document in read_documents(treebank, "file"):
        if not document.trees:
            continue
        parsed = parser.parse([sentence.tokens for sentence in tokenizer.sentences(document)])
        counts = [
            sentence_counts(extract_events(fold_tree(gold)), extract_events(tree))
            for gold, tree in zip(document.trees, parsed, strict=True)
        ]
        rows.append(np.sum(counts, axis=0))
        sentences += len(counts)
    require(bool(rows), f"{treebank} holds no trees; give a CoNLL-U file")
    print(parser.identity)
    print(f"{len(rows)} documents, {sentences} sentences, {sum(r[0] for r in rows)} gold events")
    for name, score in agreement(np.array(rows)).items():
        print(f"{name:<22}{score.value:.3f}  [{score.low:.3f}, {score.high:.3f}]")


def main(arguments: Sequence[str] | None = None) -> None:
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("treebank", help="CoNLL-U with # newdoc and # text")
    command.add_argument("--parser", choices=list(PARSERS), default="stanza")
    command.add_argument("--model", help="a Stanza resources folder; a spaCy package or folder")
    command.add_argument("--language", default="en")
    command.add_argument("--device", default="auto")
    flags = command.parse_args(arguments)
    try:
        config = ParserConfig(flags.parser, flags.model)
        report(flags.treebank, config, flags.language, flags.device)
    except UserError as error:
        command.error(str(error))


if __name__ == "__main__":
    main()
