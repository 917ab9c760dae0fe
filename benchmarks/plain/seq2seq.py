"""The encoder-decoder as it is commonly written: padded batches, and torch's layers throughout."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from modeling.seq2seq.network import EncoderDecoder
from modeling.text.batches import Batch, PackedTokens
from modeling.text.vocabulary import END, START

IGNORED = -100


def plain_loss(network: EncoderDecoder, batch: Batch) -> Tensor:
    """Return the loss of a network with the full softmax. Padding is projected too."""
    source, target = _padded(batch.source, batch.source.tokens), batch.target
    lengths = (source != IGNORED).sum(0).cpu()
    embedded = network.source_embedding(source.clamp_min(0))
    packed, state = network.encoder(pack_padded_sequence(embedded, lengths, enforce_sorted=False))
    previous, labels = _padded(target, target.previous), _padded(target, target.tokens)
    outputs, _ = network.decoder(network.target_embedding(previous.clamp_min(0)), state)
    if attention := network.attention:
        memory, _ = pad_packed_sequence(packed)  # [S, B, H]
        hidden = torch.tanh(attention.key(memory) + attention.query(outputs)[:, None])
        energies = attention.energy(hidden).masked_fill((source == IGNORED)[..., None], -torch.inf)
        if network.pointer:
            before = torch.cat([torch.full_like(source[:1], END), source[:-1]])
            continues = before.masked_fill(before == END, START) == previous[:, None]
            energies = energies + network.pointer.bonus(outputs)[:, None] * continues[..., None]
        attended = (energies.softmax(1) * memory).sum(1)
        outputs = torch.tanh(attention.merge(torch.cat([outputs, attended], -1)))
    logits = network.output.head(outputs)  # [T, B, V]
    if network.pointer:
        probs = torch.cat([energies, network.pointer.sentinel(outputs)[:, None]], 1).softmax(1)
        copied = (probs[:, :-1] * functional.one_hot(source.clamp_min(0), logits.shape[2])).sum(1)
        logits = (copied + probs[:, -1] * logits.softmax(2)).log()
    return functional.cross_entropy(logits.flatten(0, 1), labels.flatten())


def _padded(layout: PackedTokens, tokens: Tensor) -> Tensor:
    """Unpack `tokens` to [steps, B]."""
    padded = layout.rows.new_full((len(layout.sizes), len(layout.order)), IGNORED)
    return padded.index_put((layout.steps, layout.rows), tokens.to(padded.device))
