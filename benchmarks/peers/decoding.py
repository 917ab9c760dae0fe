"""The paper's LSTM with the full softmax, decoding beside eole."""

import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks.machine import precisions
from benchmarks.next_decoding import BEAMS, sentences_a_second
from benchmarks.next_training import FAST_AND_FULL, fit
from benchmarks.pairs import Corpus
from benchmarks.peers.ratios import Form, Run, compare
from benchmarks.peers.toolkits import Eole, write_corpus
from benchmarks.turns import CPU

DEFAULT_BATCH, OTHER_ROWS = 30, (64, 256)
TRAINING_SECONDS = 100


def compare_decoding(
    corpus: Corpus, sentences: int, rounds: int, environments: Path
) -> Iterator[list[str]]:
    """Ours is trained, since it skips words that cannot be best. The peer scores every word."""
    network = fit(corpus, FAST_AND_FULL, CPU, TRAINING_SECONDS, precisions(CPU)[-1]).network
    with tempfile.TemporaryDirectory() as scratch:
        eole = Eole(environments, Path(scratch), corpus.words)
        eole.install()
        write_corpus(corpus, Path(scratch))
        model = eole.train("float32", 8, 0.001, 3).model

        def compare_at(beam: int) -> list[str]:
            sources = corpus.training.source[: sentences // beam]

            def peer(precision: str, size: int) -> Form:
                settings = model, sources, beam, precision, size
                name = f"{precision}, batches of {size}"
                return Form(name, lambda: Run(eole.sentences_a_second(*settings)))

            ours = Form("thenwhat", lambda: Run(sentences_a_second(network, sources, beam, "int8")))
            others = [peer(own, rows // beam) for own, rows in product(precisions(CPU), OTHER_ROWS)]
            return compare(
                f"LSTM, beam of {beam}", peer("float32", DEFAULT_BATCH), others, ours, rounds
            )

        yield from map(compare_at, BEAMS)
