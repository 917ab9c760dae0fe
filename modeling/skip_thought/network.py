"""The skip-thought network: an encoder, and decoders of the sentences before and after.

The paper sums over sentences, each with its two neighbours. Here the same terms are summed over
pairs of neighbours, each decoded from the other, so a document's first and last sentence need no
special case.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from modeling.encoders.recurrent import RecurrentEncoder
from modeling.errors import require
from modeling.kernels import onednn_matmul, run_gru
from modeling.seq2seq.network import NetworkConfig
from modeling.seq2seq.softmax import OUTPUTS
from modeling.text.batches import Batch


@dataclass(frozen=True)
class SkipThoughtNetworkConfig:
    embedding_size: int = 620
    hidden_size: int = 2400  # Of a sentence's vector, and of each decoder.
    bidirectional: bool = False  # Each direction then gives half of the vector.
    dropout: float = 0.0
    output: str = "full"
    cutoffs: tuple[int, ...] = (1000, 8000)

    def __post_init__(self) -> None:
        # The other settings have the limits of an encoder-decoder's.
        NetworkConfig(**{k: v for k, v in vars(self).items() if k != "bidirectional"})
        require(
            not (self.bidirectional and self.hidden_size % 2),
            "model.hidden_size must be even, since two directions share it",
        )


class SkipThought(nn.Module):
    def __init__(self, config: SkipThoughtNetworkConfig, words: int) -> None:
        super().__init__()
        size, width, count = config.embedding_size, config.hidden_size, 1 + config.bidirectional
        directions = [nn.GRU(size, width // count) for _ in range(count)]
        self.encoder = RecurrentEncoder(nn.Embedding(words, size), directions)
        # Conditional GRUs: every gate sees the sentence's vector at every step.
        self.previous_decoder = nn.GRU(size + width, width)
        self.next_decoder = nn.GRU(size + width, width)
        self.dropout = nn.Dropout(config.dropout)
        self.output = OUTPUTS[config.output](width, words, config.cutoffs)

    @property
    def device(self) -> torch.device:
        return self.encoder.device

    @torch.no_grad()
    @onednn_matmul()
    def start_from(self, counts: Tensor) -> None:
        """Initialise the weights, given each token's count. Too slow to do before loading."""
        self.output.start_from(counts)
        nn.init.normal_(self.encoder.embedding.weight, std=0.3)
        for gru in (*self.encoder.directions, self.previous_decoder, self.next_decoder):
            for gate in gru.get_parameter("weight_hh_l0").chunk(3):
                nn.init.orthogonal_(gate)
        for gru in self.encoder.directions:
            # Units that start with memories of 2 to 20 words, so that the first words count too.
            _, update, _ = gru.get_parameter("bias_hh_l0").chunk(3)
            update.copy_(torch.linspace(1, 19, len(update)).log())

    def forward(self, batch: Batch) -> Tensor:
        """Return the states that predict the earlier sentences' tokens, then the later ones'."""
        earlier, later = batch.source, batch.target
        # One look-up, since each makes a gradient as large as the table.
        tokens = _tokens(batch).to(self.device, non_blocking=True)
        words = self.encoder.embedding(torch.cat([tokens, earlier.previous, later.previous]))
        parts = self.dropout(words).split([len(earlier.tokens), len(later.tokens)] * 2)
        states = [
            run_gru(self.previous_decoder, parts[2], earlier, self.encoder(parts[1], later)),
            run_gru(self.next_decoder, parts[3], later, self.encoder(parts[0], earlier)),
        ]
        dropped: Tensor = self.dropout(torch.cat(states))
        return dropped

    def loss(self, batch: Batch) -> Tensor:
        """Return the mean cross-entropy over the tokens of both sentences."""
        tokens = _tokens(batch)
        return self.output.loss(self(batch), tokens) / len(tokens)

    @torch.no_grad()
    @onednn_matmul()
    def log_likelihood(self, batch: Batch) -> Tensor:
        """Return [B, 2]: log p(earlier sentence | later), and log p(later | earlier)."""
        scores = self.output.log_probability(self(batch), _tokens(batch))
        slots = torch.cat([2 * batch.source.rows, 2 * batch.target.rows + 1])
        return scores.new_zeros(2 * len(batch)).index_add_(0, slots, scores).view(-1, 2)


def _tokens(batch: Batch) -> Tensor:
    return torch.cat([batch.source.tokens, batch.target.tokens])
