"""What a search asks of a network as it writes, and how the encoder-decoder answers."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from torch import Tensor

from modeling.kernels import masked_topk
from modeling.seq2seq.attention import OutputIndex
from modeling.seq2seq.network import EncoderDecoder
from modeling.text.batches import PackedTokens, Spans

# From a count to so many of each row's likeliest next tokens: log-probabilities and numbers.
TopK = Callable[[int], tuple[Tensor, Tensor]]


class DecoderState(Protocol):
    """The state of some sources' hypotheses, which take `width` neighbouring rows for each."""

    words: int

    def advance(self, live: Tensor, history: Tensor, barred: Tensor) -> TopK:
        """Read the last token of the `live` rows. They may take no special token that is barred."""

    def follow(self, parents: Tensor) -> None:
        """Each row goes on from the state of its parent."""


class LstmDecoderState:
    def __init__(self, network: EncoderDecoder, sources: Spans, width: int, int8: bool) -> None:
        self.network, self.width, self.words = network, width, network.output.words
        self.int8 = int8
        state, self.memory = network.encode(PackedTokens.of(sources, network.device))
        self.output, self.cell = (part.repeat_interleave(width, 0) for part in state)

    def advance(self, live: Tensor, history: Tensor, barred: Tensor) -> TopK:
        network, previous = self.network, history[:, -1]
        output, cell = network.step(previous, (self.output[live], self.cell[live]))
        self.output[live], self.cell[live] = output, cell
        places = OutputIndex(live // self.width, live % self.width, self.width)
        states, _, copies = network.read(output, previous, self.memory, places)
        if copies is None:
            return partial(network.output.best, states, barred=barred, int8=self.int8)
        mixture = copies.distribution(network.output.distribution(states))
        return partial(masked_topk, mixture, barred=barred)

    def follow(self, parents: Tensor) -> None:
        self.output, self.cell = self.output[parents], self.cell[parents]
