"""Batches of sequences of like length, which waste little on padding."""

from collections.abc import Iterator, Sequence


def by_length(lengths: Sequence[int], tokens: int, pad: bool = True) -> Iterator[list[int]]:
    """Rows from short to long, in batches that pad to at most `tokens`, or need no padding."""
    batch: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        is_full = (len(batch) + 1) * lengths[row] > tokens
        if batch and (is_full or (not pad and lengths[row] > lengths[batch[0]])):
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch
