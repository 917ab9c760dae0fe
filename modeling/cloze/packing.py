"""A transformer reads a context once, and all its endings after it, side by side in one row.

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
from modeling.hf.architectures import local_window
from modeling.hf.backbones import Transformer

BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}
ROW_TOKENS = 192  # Of endings. Beyond it, attention costs more than reading the context again.
CONTEXT, EMPTY = -1, -2  # Owners of the tokens that are no ending's.

log = logging.getLogger(__name__)


class PackedRow(NamedTuple):
    context: list[int]
    endings: list[list[int]]
    first: int  # The number of its first ending, among those of all rows.

    @property
    def length(self) -> int:
        return len(self.context) + sum(map(len, self.endings))


class EndingOutputs(NamedTuple):
    """The tokens of some endings."""

    outputs: Tensor  # [N, ...], a causal model's logits or an encoder's states
    owners: np.ndarray  # [N], the number of the ending
    places: np.ndarray  # [N], the token's place in it


def _rows(
    contexts: Sequence[list[int]], endings: Sequence[Sequence[list[int]]], shared: bool
) -> list[PackedRow]:
    rows, number = [], 0
    for context, candidates in zip(contexts, endings, strict=True):
        room = 0
        for ending in candidates:
            if len(ending) > room:
                rows.append(PackedRow(context, [], number))
                room = ROW_TOKENS if shared else 0
            rows[-1].endings.append(ending)
            room, number = room - len(ending), number + 1
    return rows


def cut_to_fit(
    contexts: Sequence[list[int]], endings: Sequence[Sequence[list[int]]], room: int
) -> tuple[list[list[int]], list[list[list[int]]]]:
    """A context loses its start and an ending its end, each regardless of the other."""
    for_ending = room // 4
    for_context = room - for_ending
    cut = sum(len(one) > for_context for one in contexts)
    cut += sum(len(one) > for_ending for some in endings for one in some)
    if cut:
        log.warning(
            "The backbone reads the last %d tokens of a context and the first %d of an ending, "
            "so %d were cut.",
            *(for_context, for_ending, cut),
        )
    return (
        [one[-for_context:] for one in contexts],
        [[one[:for_ending] for one in some] for some in endings],
    )


def read_endings(
    transformer: Transformer,
    contexts: Sequence[list[int]],
    endings: Sequence[Sequence[list[int]]],
    share: bool = True,
    ending_type: int | None = None,
) -> Iterator[EndingOutputs]:
    """In a shared row the context sees no ending, which makes a difference only to an encoder."""
    device, shared = transformer.device, share and transformer.can_share_context
    rows = _rows(contexts, endings, shared)
    lengths = [row.length for row in rows]
    for batch in by_length(lengths, BATCH_TOKENS[device.type], transformer.can_pad):
        layout = _layout([rows[number] for number in batch])
        tokens, positions, owners = torch.from_numpy(layout[:3]).to(device, non_blocking=True)
        inputs = {} if ending_type is None else {"token_type_ids": (owners >= 0) * ending_type}
        last = tokens.shape[1] - min(len(rows[number].context) for number in batch)
        _, _, owner, place = layout[:, :, -last:].reshape(4, -1)
        wanted = np.flatnonzero(owner >= 0)
        picks = torch.from_numpy(wanted).to(device, non_blocking=True)
        if shared:
            states = transformer.model.base_model(
                input_ids=tokens,
                position_ids=positions + transformer.first_position,
                attention_mask=_mask(transformer, owners, positions),
                use_cache=False,
                **inputs,
            ).last_hidden_state
            outputs = states[:, -last:].flatten(0, 1)[picks]
            if transformer.causal:
                outputs = transformer.model.get_output_embeddings()(outputs)
        else:
            outputs = transformer(tokens, last, attention_mask=(owners != EMPTY).long(), **inputs)
            outputs = outputs.flatten(0, 1)[picks]
        yield EndingOutputs(outputs, owner[wanted], place[wanted])


def _layout(rows: Sequence[PackedRow]) -> np.ndarray:
    """[4, rows, T]: the tokens, their positions, their owners, and their places in those."""
    layout = np.zeros((4, len(rows), max(row.length for row in rows)), np.int64)
    layout[2] = EMPTY
    for cells, row in zip(layout.swapaxes(0, 1), rows, strict=True):
        start = 0
        for owner, part in [(CONTEXT, row.context), *enumerate(row.endings, row.first)]:
            places = np.arange(len(part))
            positions = places + (0 if owner == CONTEXT else len(row.context))
            cells[:, start : start + len(part)] = part, positions, [owner] * len(part), places
            start += len(part)
    return layout


def _mask(
    transformer: Transformer, owners: Tensor, positions: Tensor
) -> Tensor | dict[str, Tensor]:
    """[B, 1, T, T], to be added to the attention's energies, or one for each kind of layer."""
    seers, seen = owners[:, :, None], owners[:, None, :]
    visible = (seen == seers) | (seen == CONTEXT)
    mask = torch.where(visible.tril() if transformer.causal else visible, 0.0, -torch.inf)[:, None]
    if (window := local_window(transformer.model.config)) is None:
        return mask
    too_far = (positions[:, None, :, None] - positions[:, None, None, :]).abs() > window
    return {"full_attention": mask, "sliding_attention": mask.masked_fill(too_far, -torch.inf)}
