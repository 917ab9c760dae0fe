"""The temporal CNN: filters of several widths over the sentences, max pooling, a dense layer."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


class PooledConvolution(nn.Module):
    """Convolution and max pooling that compute the context's windows once for all endings.

    A story that is shorter than the filter has one window, with zeros before its start.
    """

    def __init__(self, width: int, window: int, filters: int) -> None:
        super().__init__()
        self.window = window
        self.filters = nn.Linear(window * width, filters)

    def forward(self, context: Tensor, mask: Tensor, endings: Tensor) -> Tensor:
        length, width = context.shape[1:]
        padded = functional.pad(context * mask[..., None], (0, 0, self.window, 0))
        before_ending = padded[:, length + 1 :].flatten(1)
        for_context, for_ending = self.filters.weight.split([before_ending.shape[1], width], 1)
        pooled = functional.linear(endings, for_ending, self.filters.bias)
        pooled = pooled + functional.linear(before_ending, for_context)[:, None]
        if length >= self.window:
            windows = context.unfold(1, self.window, 1).transpose(2, 3).flatten(2)
            unpadded = mask[:, : windows.shape[1], None]
            earlier = self.filters(windows).masked_fill(~unpadded, -torch.inf)
            pooled = torch.maximum(pooled, earlier.amax(1, keepdim=True))
        return pooled.relu()


class CNNHead(nn.Module):
    def __init__(self, width: int, windows: Sequence[int], filters: int, dense_size: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            PooledConvolution(width, window, filters) for window in windows
        )
        self.dense = nn.Linear(len(windows) * filters, dense_size)
        self.features = dense_size

    def forward(self, context: Tensor, mask: Tensor, endings: Tensor) -> Tensor:
        pooled = [convolution(context, mask, endings) for convolution in self.convolutions]
        return torch.relu(self.dense(torch.cat(pooled, -1)))
