"""DeBERTa with the results that transformers gives it, and less work.

The library embeds all 512 distances and copies them for each row, where a story has about 100.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def streamline_deberta(model: Any) -> None:
    """Replace the attention of a DeBERTa-v2 or v3, in place. Any other model stays as it is."""
    if model.config.model_type != "deberta-v2":
        return
    encoder = model.base_model.encoder
    plain = encoder.layer[0].attention.self
    is_usual = plain.relative_attention and plain.share_att_key
    if not (is_usual and set(plain.pos_att_type) == {"c2p", "p2c"}):
        return
    for layer in encoder.layer:
        layer.attention.self = DisentangledAttention(layer.attention.self)
    if type(model).__name__.endswith("SequenceClassification") and encoder.conv is None:
        encoder.layer[-1].register_forward_pre_hook(_query_first_token, with_kwargs=True)


def _query_first_token(layer: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """Compute only the state that a classifier reads."""
    return args, kwargs | {"query_states": args[0][:, :1]}


class DisentangledAttention(nn.Module):
    """The attention of He et al. (2021), with the library's weights under the same names."""

    def __init__(self, plain: Any) -> None:
        super().__init__()
        self.query_proj, self.key_proj = plain.query_proj, plain.key_proj
        self.value_proj, self.heads = plain.value_proj, plain.num_attention_heads
        self.dropout, self.pos_dropout = plain.dropout, plain.pos_dropout

    def forward(
        self,
        hidden_states: Tensor,
        attention_mask: Tensor,
        output_attentions: bool = False,
        *,
        query_states: Tensor | None,
        relative_pos: Tensor,
        rel_embeddings: Tensor,
    ) -> tuple[Tensor, None]:
        """Attend from `query_states`, which may be only the first of the `hidden_states`."""
        query_states = hidden_states if query_states is None else query_states
        queries = self._heads(self.query_proj(query_states))
        keys, values = (self._heads(own(hidden_states)) for own in (self.key_proj, self.value_proj))
        centre, length, count = len(rel_embeddings) // 2, keys.shape[2], queries.shape[2]
        # Distances beyond half of the span fall into logarithmic buckets.
        span = length if length <= centre // 2 else centre
        near = self.pos_dropout(rel_embeddings[None, centre - span : centre + span])
        buckets = (relative_pos[0, :count] + span).clamp(0, 2 * span - 1)
        to_positions = _by_distance(queries, self._heads(self.key_proj(near)), buckets)
        from_positions = _by_distance(keys, self._heads(self.query_proj(near)), buckets.T)
        scale = (3 * keys.shape[3]) ** -0.5
        bias = (to_positions + from_positions.mT).mul_(scale)
        bias.masked_fill_(attention_mask.amax(2, keepdim=True) == 0, torch.finfo(bias.dtype).min)
        rate = self.dropout.p if self.training else 0.0
        mixed = functional.scaled_dot_product_attention(
            queries, keys, values, bias, rate, scale=scale
        )
        return mixed.transpose(1, 2).flatten(2), None

    def _heads(self, states: Tensor) -> Tensor:
        return torch.unflatten(states, 2, (self.heads, -1)).transpose(1, 2)


def _by_distance(content: Tensor, positions: Tensor, buckets: Tensor) -> Tensor:
    """Return [B, H, N, M]: each of N tokens' product with its distance to each of M."""
    rows, heads, count, _ = content.shape
    products = content.permute(1, 0, 2, 3).flatten(1, 2) @ positions[0].mT
    products = products.view(heads, rows, count, -1).transpose(0, 1)
    return products.gather(3, buckets.expand(rows, heads, -1, -1))
