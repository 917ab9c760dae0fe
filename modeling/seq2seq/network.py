"""Separate encoder and decoder LSTMs, with optional attention between them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from modeling.errors import require, require_choice
from modeling.seq2seq.batches import Batch, Packed
from modeling.seq2seq.lstm import State, run_lstm, step_lstm
from modeling.seq2seq.outputs import OUTPUTS
from modeling.vocabulary import FIRST_WORD


@dataclass(frozen=True)
class NetworkConfig:
    embedding_size: int = 100
    hidden_size: int = 500
    attention: bool = False
    attention_size: int = 64
    dropout: float = 0.0
    output: str = "adaptive"
    cutoffs: tuple[int, ...] = (1000, 8000)

    def __post_init__(self) -> None:
        require_choice("model.output", self.output, OUTPUTS)
        for key in ("embedding_size", "hidden_size", "attention_size"):
            require(getattr(self, key) > 0, f"model.{key} must be above 0")
        require(0 <= self.dropout < 1, "model.dropout must be at least 0 and below 1")
        edges = [FIRST_WORD, *self.cutoffs]
        require(edges == sorted(set(edges)), f"model.cutoffs must rise, from above {FIRST_WORD}")


@dataclass(frozen=True)
class Memory:
    """The encoder's outputs, for attention."""

    states: Tensor  # [B, S, H]
    keys: Tensor  # [B, S, A]
    absent: Tensor  # [B, S]

    def __getitem__(self, rows: Tensor) -> "Memory":
        return Memory(*(part[rows] for part in vars(self).values()))


class Attention(nn.Module):
    """The additive attention of Vinyals et al. 2015, applied to the decoder's outputs."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.key = nn.Linear(width, size)
        self.query = nn.Linear(width, size, bias=False)
        self.energy = nn.Linear(size, 1, bias=False)
        self.merge = nn.Linear(2 * width, width)

    def remember(self, outputs: Tensor, source: Packed) -> Memory:
        shape, places = (len(source.order), len(source.sizes)), (source.rows, source.steps)
        states, keys = (
            part.new_zeros(*shape, part.shape[1]).index_put(places, part)
            for part in (outputs, self.key(outputs))
        )
        absent = torch.arange(shape[1], device=outputs.device) > source.steps[source.last, None]
        return Memory(states, keys, absent)

    def forward(
        self, outputs: Tensor, memory: Memory, rows: Tensor, slots: Tensor, slot_count: int
    ) -> Tensor:
        """`rows` gives each output's source, and `slots` tells apart the outputs of one source."""
        weights = self.weights(outputs, memory, rows)
        by_source = weights.new_zeros(len(memory.keys), slot_count, weights.shape[1])
        attended = (by_source.index_put((rows, slots), weights) @ memory.states)[rows, slots]
        return torch.tanh(self.merge(torch.cat([outputs, attended], 1)))

    def weights(self, outputs: Tensor, memory: Memory, rows: Tensor) -> Tensor:
        """Of each output on the positions of its source, [N, S]."""
        hidden = torch.tanh(memory.keys.index_select(0, rows) + self.query(outputs)[:, None])
        energies: Tensor = self.energy(hidden)[..., 0]
        return energies.masked_fill(memory.absent[rows], -torch.inf).softmax(1)


class EncoderDecoder(nn.Module):
    def __init__(self, config: NetworkConfig, source_words: int, target_words: int) -> None:
        super().__init__()
        size, width = config.embedding_size, config.hidden_size
        self.source_embedding = nn.Embedding(source_words, size)
        self.target_embedding = nn.Embedding(target_words, size)
        self.encoder = nn.LSTM(size, width)
        self.decoder = nn.LSTM(size, width)
        self.attention = Attention(width, config.attention_size) if config.attention else None
        self.dropout = nn.Dropout(config.dropout)
        self.output = OUTPUTS[config.output](width, target_words, config.cutoffs)
        for embedding in (self.source_embedding, self.target_embedding):
            nn.init.normal_(embedding.weight, std=0.3)
        for lstm in (self.encoder, self.decoder):
            # A forget gate that starts open lets the source reach the end of the target.
            lstm.get_parameter("bias_hh_l0").data[width : 2 * width] += 1

    @property
    def device(self) -> torch.device:
        return self.source_embedding.weight.device

    def encode(self, source: Packed) -> tuple[State, Memory | None]:
        inputs = self.dropout(
            self.source_embedding(source.tokens.to(self.device, non_blocking=True))
        )
        zeros = inputs.new_zeros(len(source.order), self.encoder.hidden_size)
        outputs, state = run_lstm(self.encoder, inputs, source, (zeros, zeros))
        return state, self.attention.remember(outputs, source) if self.attention else None

    def forward(self, batch: Batch) -> Tensor:
        """The state from which each target token is predicted, [N, H]."""
        target = batch.target
        outputs, memory = self._decoder_outputs(batch)
        if self.attention:
            outputs = self.attention(outputs, memory, target.rows, target.steps, len(target.sizes))
        states: Tensor = self.dropout(outputs)
        return states

    def step(self, tokens: Tensor, state: State) -> State:
        return step_lstm(self.decoder, self.target_embedding(tokens), state)

    def loss(self, batch: Batch) -> Tensor:
        """The mean over target tokens."""
        return self.output.loss(self(batch), batch.target.tokens) / len(batch.target.tokens)

    @torch.no_grad()
    def log_likelihood(self, batch: Batch) -> Tensor:
        """Of each target given its source, [B]."""
        tokens = self.output.log_probability(self(batch), batch.target.tokens)
        return tokens.new_zeros(len(batch)).index_add_(0, batch.target.rows, tokens)

    @torch.no_grad()
    def attention_weights(self, batch: Batch) -> Tensor | None:
        """Where in its source each target token looks as it is predicted, [N, S]."""
        outputs, memory = self._decoder_outputs(batch)
        if self.attention is None or memory is None:
            return None
        return self.attention.weights(outputs, memory, batch.target.rows)

    def _decoder_outputs(self, batch: Batch) -> tuple[Tensor, Memory | None]:
        state, memory = self.encode(batch.source)
        if (owners := batch.owners) is not None:
            state, memory = (state[0][owners], state[1][owners]), memory[owners] if memory else None
        inputs = self.dropout(self.target_embedding(batch.target.previous))
        outputs, _ = run_lstm(self.decoder, inputs, batch.target, state)
        return outputs, memory
