"""Boundary F1 and speed of our sentence splitter, and of each peer that is installed.

    pip install --target peers blingfire icu4py nupunkt pysbd sakurs sentencesplit sentencex syntok
    PYTHONPATH=peers python -m benchmarks.splitters *-dev.conllu.gz benchmarks/dialogue/dev.txt

Each splitter gets a paragraph at a time, so the end of a paragraph earns nothing.
"""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from typing import Any

from xopen import xopen

from benchmarks.tables import heading, row
from pipelines.data.readers import split_sentences

Splitter = Callable[[str], Iterable[str]]
Paragraph = list[str]  # Its gold sentences.


def _sentencizer(spacy: Any) -> Splitter:
    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    return lambda text: [span.text for span in pipeline(text).sents]


def _syntok(segmenter: Any) -> Splitter:
    return lambda text: [
        "".join(token.spacing + token.value for token in sentence)
        for paragraph in segmenter.analyze(text)
        for sentence in paragraph
    ]


# By module, a function that makes its splitter of English.
PEERS: dict[str, Callable[[Any], Splitter]] = {
    "spacy": _sentencizer,
    "blingfire": lambda module: lambda text: module.text_to_sentences(text).split("\n"),
    "icu4py.breakers": lambda module: lambda text: module.SentenceBreaker(text, "en@ss=standard"),
    "nupunkt": lambda module: module.sent_tokenize,
    "pysbd": lambda module: module.Segmenter("en").segment,
    "sakurs": lambda module: module.load("en").split,
    "sentencesplit": lambda module: module.Segmenter("en").segment,
    "sentencex": lambda module: lambda text: module.segment("en", text),
    "syntok.segmenter": _syntok,
}


def read_paragraphs(path: Path) -> list[Paragraph]:
    """Read CoNLL-U with `# newpar`, or a paragraph a line with ` | ` between its sentences."""
    with xopen(path, encoding="utf-8") as file:
        lines = file.read().splitlines()
    if ".conllu" not in path.suffixes:
        return [line.split(" | ") for line in lines if line and not line.startswith("#")]
    paragraphs: list[Paragraph] = [[]]
    for line in lines:
        if line.startswith(("# newdoc", "# newpar")) and not line.startswith("# newpar_block"):
            paragraphs.append([])
        elif line.startswith("# text = "):
            paragraphs[-1].append(line.removeprefix("# text = "))
    return [paragraph for paragraph in paragraphs if paragraph]


def boundaries(sentences: Iterable[str]) -> set[int]:
    """Return the inner boundaries, as counts of the characters before them other than spaces."""
    sizes = [size for sentence in sentences if (size := len("".join(sentence.split())))]
    return set(accumulate(sizes[:-1]))


def boundary_f1(gold: Sequence[Paragraph], found: Sequence[Paragraph]) -> float:
    pairs = list(zip(map(boundaries, gold), map(boundaries, found), strict=True))
    return 2 * sum(len(a & b) for a, b in pairs) / max(1, sum(len(a) + len(b) for a, b in pairs))


def splitters() -> Iterator[tuple[str, Splitter]]:
    yield "thenwhat", split_sentences
    for name, make in PEERS.items():
        try:
            yield name.partition(".")[0], make(import_module(name))
        except ImportError:
            continue


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    files = parser.parse_args(argv).files
    golds = [read_paragraphs(path) for path in files]
    texts = [[" ".join(paragraph) for paragraph in gold] for gold in golds]
    characters = sum(len(text) for group in texts for text in group)
    heading("Splitter", *(path.name for path in files), "Million characters a CPU second")
    for name, split in splitters():
        list(split("It loads. Then it is timed."))
        start = time.process_time()
        found = [[list(split(text)) for text in group] for group in texts]
        rate = characters / max(time.process_time() - start, 1e-9) / 1e6
        scores = (f"{100 * boundary_f1(*pair):.1f}" for pair in zip(golds, found, strict=True))
        row(name, *scores, f"{rate:.2f}")


if __name__ == "__main__":
    main()
