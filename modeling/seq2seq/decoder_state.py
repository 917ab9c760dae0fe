"""The interface between the search and a network, and the encoder-decoder's implementation."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from torch import Tensor

from modeling.kernels import masked_topk
from modeling.seq2seq.attention import OutputIndex
from modeling.seq2seq.network import EncoderDecoder
from modeling.text.batches import PackedTokens, Spans

# Given k, returns each row's top k next tokens: their log-probabilities and their ids.
TopK = Callable[[int], tuple[Tensor, Tensor]]


class DecoderState(Protocol):
    """The state of a batch of hypotheses, with `width` neighbouring rows for each source."""

    vocab_size: int

    def advance(self, live: Tensor, history: Tensor, banned: Tensor) -> TopK:
        """Feed the `live` rows their last token. `banned` masks special tokens."""

    def reorder(self, parents: Tensor) -> None:
        """Give each row the state of its parent."""


class LstmDecoderState:
    def __init__(self, network: EncoderDecoder, sources: Spans, width: int, int8: bool) -> None:
        self.network, self.width, self.int8 = network, width, int8
        self.vocab_size = network.output.words
        state, self.memory = network.encode(PackedTokens.of(sources, network.device))
        self.output, self.cell = (part.repeat_interleave(width, 0) for part in state)

    def advance(self, live: Tensor, history: Tensor, banned: Tensor) -> TopK:
        network, previous = self.network, history[:, -1]
        output, cell = network.step(previous, (self.output[live], self.cell[live]))
        self.output[live], self.cell[live] = output, cell
        index = OutputIndex(live // self.width, live % self.width, self.width)
        states, _, copies = network.attend(output, previous, self.memory, index)
        if copies is None:
            return partial(network.output.topk, states, banned=banned, int8=self.int8)
        mixture = copies.distribution(network.output.distribution(states))
        return partial(masked_topk, mixture, banned=banned)

    def reorder(self, parents: Tensor) -> None:
        self.output, self.cell = self.output[parents], self.cell[parents]
