"""Each piece of our own CPU arithmetic beside torch's, at the papers' sizes.

python -m benchmarks.kernels [--rounds 5] [--width 500] [--words 50000]
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.machine import describe
from benchmarks.pairs import random_corpus
from benchmarks.tables import heading, row
from benchmarks.turns import CPU, ratio_of
from modeling import kernels
from modeling.kernels.gru import run_torch_gru
from modeling.kernels.lstm import run_torch_lstm
from modeling.text.batches import PackedTokens
from modeling.text.vocabulary import FIRST_WORD

SENTENCES, HYPOTHESES, STORIES = 64, 256, 100

Work = Callable[[], object]


def pairs_of_forms(width: int, words: int) -> Iterator[tuple[str, Work, Work]]:
    """Yield a name, torch's form and ours."""
    packed = PackedTokens.of(random_corpus(words, 1000).training.source[:SENTENCES], CPU)
    inputs = torch.randn(len(packed.tokens), width, requires_grad=True)
    lstm, gru, output = nn.LSTM(width, width), nn.GRU(width, width), nn.Linear(width, words)
    zeros = (torch.zeros(SENTENCES, width),) * 2

    def learning(forward: Callable[[], Tensor]) -> Work:
        return lambda: forward().sum().backward()

    yield (
        "LSTM, training",
        learning(lambda: run_torch_lstm(lstm, inputs, packed, zeros)[0]),
        learning(lambda: kernels.run_lstm(lstm, inputs, packed, zeros)[0]),
    )
    yield (
        "GRU, training",
        learning(partial(run_torch_gru, gru, inputs, packed)),
        learning(partial(kernels.run_gru, gru, inputs, packed)),
    )
    yield (
        "cross-entropy, training",
        learning(lambda: functional.cross_entropy(output(inputs), packed.tokens)),
        learning(partial(kernels.chunked_cross_entropy, output, inputs, packed.tokens)),
    )
    gates, state = nn.Linear(2 * width, 6 * width), torch.randn(STORIES, 2 * width)

    def recurrence(layer: Callable[[Tensor], Tensor]) -> Tensor:
        hidden = state
        for _ in range(4):
            hidden = layer(hidden)[:, : 2 * width].tanh()
        return hidden

    yield (
        "a cloze GRU's recurrent layer, training",
        learning(partial(recurrence, gates)),
        learning(lambda: recurrence(kernels.recurrent_linear(gates))),
    )
    states = torch.rand(HYPOTHESES, width) * 2 - 1
    banned = torch.zeros(HYPOTHESES, FIRST_WORD, dtype=torch.bool)
    plain = torch.no_grad()(lambda: output(states).log_softmax(1).topk(5))
    for name, topk in (("float32", kernels.topk_log_probs), ("int8", kernels.topk_log_probs_int8)):
        ours = torch.no_grad()(partial(topk, output, states, 5, banned))
        yield f"top five words, {name}", plain, ours


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--width", type=int, default=500)
    parser.add_argument("--words", type=int, default=50_000)
    arguments = parser.parse_args(argv)

    @kernels.onednn_matmul()
    def rate(work: Work) -> float:
        started = time.perf_counter()
        work()
        return 1 / (time.perf_counter() - started)

    print(describe(CPU))
    heading("Work", "Ratio")
    for name, *forms in pairs_of_forms(arguments.width, arguments.words):
        _warm_up, *turns = ([rate(form) for form in forms] for _ in range(1 + arguments.rounds))
        plain, ours = zip(*turns, strict=True)
        row(name, ratio_of(ours, plain))


if __name__ == "__main__":
    main()
