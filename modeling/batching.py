"""Batches of sequences of similar length, which waste little on padding."""

from collections.abc import Iterator, Sequence


def by_length(lengths: Sequence[int], max_tokens: int, pad: bool = True) -> Iterator[list[int]]:
    """Yield row indices, shortest first, in batches of at most `max_tokens` once padded."""
    batch: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        is_full = (len(batch) + 1) * lengths[row] > max_tokens
        if batch and (is_full or (not pad and lengths[row] > lengths[batch[0]])):
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch
