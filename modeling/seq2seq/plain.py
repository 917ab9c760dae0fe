"""The encoder-decoder as it is commonly written: padded batches, and torch's layers throughout.

Tests and benchmarks hold the packed form against this.
"""

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from modeling.seq2seq.batches import Batch, Packed
from modeling.seq2seq.network import EncoderDecoder

IGNORED = -100


def plain_loss(network: EncoderDecoder, batch: Batch) -> Tensor:
    """For a network with the full softmax. Every position is projected, padding included."""
    source, target = _padded(batch.source, batch.source.tokens), batch.target
    lengths = (source != IGNORED).sum(0).cpu()
    embedded = network.source_embedding(source.clamp_min(0))
    packed, state = network.encoder(pack_padded_sequence(embedded, lengths, enforce_sorted=False))
    inputs = network.target_embedding(_padded(target, target.previous).clamp_min(0))
    outputs, _ = network.decoder(inputs, state)
    if attention := network.attention:
        memory, _ = pad_packed_sequence(packed)  # [S, B, H]
        hidden = torch.tanh(attention.key(memory) + attention.query(outputs)[:, None])
        weights = attention.energy(hidden).masked_fill((source == IGNORED)[..., None], -torch.inf)
        attended = (weights.softmax(1) * memory).sum(1)
        outputs = torch.tanh(attention.merge(torch.cat([outputs, attended], -1)))
    logits = network.output.head(outputs).flatten(0, 1)
    return functional.cross_entropy(logits, _padded(target, target.tokens).flatten())


def _padded(layout: Packed, tokens: Tensor) -> Tensor:
    """[steps, B]"""
    padded = layout.rows.new_full((len(layout.sizes), len(layout.order)), IGNORED)
    return padded.index_put((layout.steps, layout.rows), tokens.to(padded.device))
