"""Our defaults' speed on a CPU, beside sentence-transformers, transformers and eole.

    python -m benchmarks --corpus 'wiki/*.jsonl.gz' --items valid.csv [--only embedding ...]

It takes half an hour on two cores, and needs the machine to itself. eole and the ONNX and OpenVINO
backends are installed on first use, in environments of their own.
"""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.machine import describe
from benchmarks.pairs import load_corpus
from benchmarks.peers.decoding import compare_decoding
from benchmarks.peers.encoders import compare_encoder
from benchmarks.peers.language_models import compare_scoring, compare_writing
from benchmarks.tables import heading, row
from benchmarks.turns import CPU
from pipelines.data.readers import read_records
from pipelines.data.sources import locate


def main(argv: list[str] | None = None) -> None:
    def encoder(preset: str, count: int) -> list[str]:
        environments = None if given.torch_only else given.environments
        return compare_encoder(preset, items[:count], given.rounds, environments)

    # The numbers of items give the peer's best form ten to twenty seconds.
    parts: dict[str, Callable[[], Iterable[list[str]]]] = {
        "embedding": lambda: [encoder("cloze/cosine", 100)],
        "entailment": lambda: [encoder("cloze/nli-small", 200), encoder("cloze/nli", 100)],
        "writing": lambda: [compare_writing(items[:100], given.rounds)],
        "scoring": lambda: [compare_scoring(items[:100], given.rounds)],
        "decoding": lambda: compare_decoding(
            load_corpus(given.corpus), 512, given.rounds, given.environments
        ),
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", help="for the LSTM (default: random words)")
    parser.add_argument("--items", default="sample", help="Story Cloze items")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--environments", type=Path, default=Path(".peers"))
    parser.add_argument("--torch-only", action="store_true", help="leave out ONNX and OpenVINO")
    given = parser.parse_args(argv)
    items = list(read_records(locate(given.items, "valid")))
    print(describe(CPU))
    rows = [cells for name in given.only for cells in parts[name]()]
    heading(
        "Work", "Items a second", "Answers kept", "To the peer's default", "To its best", "Its best"
    )
    for cells in rows:
        row(*cells)


if __name__ == "__main__":
    main()
