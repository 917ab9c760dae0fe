"""Sequence packing: a transformer reads a context once, and all its endings after it in one row.

Each ending's positions start where the context's stop, and a mask keeps the endings from seeing
each other. So an ending's states are those that it would have after the context alone. Where the
architecture is not known to allow that, each ending has a row and the model's own forward pass.
"""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from modeling.batching import by_length
from modeling.cloze.score_cache import Texts
from modeling.cloze.text_scorer import concatenate, nested_like
from modeling.hf.architectures import local_window
from modeling.hf.backbones import Transformer

BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}
ROW_TOKENS = 192  # Of endings. Beyond it, attention costs more than reading the context again.
CONTEXT, EMPTY = -1, -2  # Stand in for the ending's index, for tokens of no ending.

log = logging.getLogger(__name__)


class PackedRow(NamedTuple):
    context: list[int]
    endings: list[list[int]]
    first_ending: int  # Its index among the endings of all rows.

    @property
    def length(self) -> int:
        return len(self.context) + sum(map(len, self.endings))


class EndingOutputs(NamedTuple):
    """The model's outputs at the endings' tokens, for one batch."""

    outputs: Tensor  # [N, ...], a causal model's logits or an encoder's states
    ending_ids: np.ndarray  # [N], the index of the token's ending
    offsets: np.ndarray  # [N], the token's offset in that ending


def tokenize(
    transformer: Transformer, contexts: Texts, endings: Texts, special_tokens: int
) -> tuple[list[list[int]], list[list[list[int]]]]:
    """Tokenize, and cut each context's start and each ending's end, independently of each other."""
    stories = transformer.tokens([" ".join(context) for context in contexts])
    candidates = transformer.tokens(concatenate(endings))
    room = transformer.max_tokens - special_tokens
    for_ending = room // 4
    for_context = room - for_ending
    cut = sum(len(story) > for_context for story in stories)
    cut += sum(len(ending) > for_ending for ending in candidates)
    if cut:
        log.warning(
            "The backbone reads the last %d tokens of a context and the first %d of an ending, "
            "so %d were cut.",
            *(for_context, for_ending, cut),
        )
    return (
        [story[-for_context:] for story in stories],
        nested_like([ending[:for_ending] for ending in candidates], endings),
    )


def pack(
    contexts: Sequence[list[int]], endings: Sequence[Sequence[list[int]]], shared: bool
) -> list[PackedRow]:
    """Return a row for each ending, or with `shared` for as many of a context's as fit."""
    rows, index = [], 0
    for context, candidates in zip(contexts, endings, strict=True):
        free = 0
        for ending in candidates:
            if not shared or len(ending) > free:
                rows.append(PackedRow(context, [], index))
                free = ROW_TOKENS
            rows[-1].endings.append(ending)
            free, index = free - len(ending), index + 1
    return rows


def ending_outputs(
    transformer: Transformer,
    contexts: Sequence[list[int]],
    endings: Sequence[Sequence[list[int]]],
    share: bool = True,
    ending_type: int | None = None,
) -> Iterator[EndingOutputs]:
    """Run the model batch by batch. With `share` the context sees no ending, even in an encoder."""
    device, shared = transformer.device, share and transformer.can_share_context
    rows = pack(contexts, endings, shared)
    lengths = [row.length for row in rows]
    for batch in by_length(lengths, BATCH_TOKENS[device.type], transformer.can_pad):
        layout = layout_of([rows[index] for index in batch])
        tokens, positions, ending_ids = torch.from_numpy(layout[:3]).to(device, non_blocking=True)
        inputs = {} if ending_type is None else {"token_type_ids": (ending_ids >= 0) * ending_type}
        last = tokens.shape[1] - min(len(rows[index].context) for index in batch)
        _, _, ending_id, offset = layout[:, :, -last:].reshape(4, -1)
        kept = np.flatnonzero(ending_id >= 0)
        kept_on_device = torch.from_numpy(kept).to(device, non_blocking=True)
        if shared:
            states = transformer.model.base_model(
                input_ids=tokens,
                position_ids=positions + transformer.first_position,
                attention_mask=_attention_mask(transformer, ending_ids, positions),
                use_cache=False,
                **inputs,
            ).last_hidden_state
            outputs = states[:, -last:].flatten(0, 1)[kept_on_device]
            if transformer.causal:
                outputs = transformer.model.get_output_embeddings()(outputs)
        else:
            inputs["attention_mask"] = (ending_ids != EMPTY).long()
            outputs = transformer(tokens, last, **inputs).flatten(0, 1)[kept_on_device]
        yield EndingOutputs(outputs, ending_id[kept], offset[kept])


def layout_of(rows: Sequence[PackedRow]) -> np.ndarray:
    """Return [4, rows, T]: tokens, positions, ending indices and offsets within each ending."""
    layout = np.zeros((4, len(rows), max(row.length for row in rows)), np.int64)
    layout[2] = EMPTY
    for cells, row in zip(layout.swapaxes(0, 1), rows, strict=True):
        start = 0
        for ending_id, part in [(CONTEXT, row.context), *enumerate(row.endings, row.first_ending)]:
            offsets = np.arange(len(part))
            positions = offsets + (0 if ending_id == CONTEXT else len(row.context))
            cells[:, start : start + len(part)] = part, positions, [ending_id] * len(part), offsets
            start += len(part)
    return layout


def _attention_mask(
    transformer: Transformer, ending_ids: Tensor, positions: Tensor
) -> Tensor | dict[str, Tensor]:
    """Return an additive mask, [B, 1, T, T], or one for each kind of layer."""
    queries, keys = ending_ids[:, :, None], ending_ids[:, None, :]
    visible = (keys == queries) | (keys == CONTEXT)
    mask = torch.where(visible.tril() if transformer.causal else visible, 0.0, -torch.inf)[:, None]
    if (window := local_window(transformer.model.config)) is None:
        return mask
    too_far = (positions[:, None, :, None] - positions[:, None, None, :]).abs() > window
    return {"full_attention": mask, "sliding_attention": mask.masked_fill(too_far, -torch.inf)}
