"""An LSTM over packed sequences.

On a CPU torch's own packed LSTM accumulates the weights' gradient anew at every step. Here only
the recurrence goes step by step, and the rest is one large matrix product.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

from modeling.text.batches import PackedTokens

LstmState = tuple[Tensor, Tensor]  # The hidden and the cell state, each [B, H].


def run_lstm(
    lstm: nn.LSTM, inputs: Tensor, packed: PackedTokens, state: LstmState
) -> tuple[Tensor, LstmState]:
    """Map [N, inputs] to the outputs, [N, H], and each sequence's final state."""
    if inputs.device.type != "cpu":
        return run_torch_lstm(lstm, inputs, packed, state)
    input_weight, state_weight, input_bias, state_bias = lstm.parameters()
    gates = functional.linear(inputs, input_weight, input_bias + state_bias)
    first = (part[packed.order] for part in state)
    outputs, cells = _LstmSteps.apply(gates, state_weight, *first, packed.sizes)
    return outputs, (outputs[packed.last], cells[packed.last])


def run_torch_lstm(
    lstm: nn.LSTM, inputs: Tensor, packed: PackedTokens, state: LstmState
) -> tuple[Tensor, LstmState]:
    sequence = PackedSequence(inputs, torch.tensor(packed.sizes), packed.order)
    # Autocast may run cuDNN's LSTM in float16, whose gradients underflow without a loss scaler.
    with torch.autocast(inputs.device.type, enabled=False):
        outputs, (output, cell) = lstm(sequence, (state[0][None], state[1][None]))
    return outputs.data, (output[0], cell[0])


class _LstmSteps(torch.autograd.Function):
    """The recurrence. Products take the gates' dtype, which autocast may lower; states never do."""

    @staticmethod
    def forward(
        ctx: Any, gates: Tensor, weight: Tensor, output: Tensor, cell: Tensor, sizes: list[int]
    ) -> LstmState:
        width = weight.shape[1]
        first, cast_weight = (output, cell), weight.to(gates.dtype)
        gates = gates.to(weight.dtype, copy=ctx.needs_input_grad[0])  # They are overwritten.
        outputs, cells = (gates.new_empty(len(gates), width) for _ in range(2))
        parts = (tensor.split(sizes) for tensor in (gates, outputs, cells))
        transposed = cast_weight.T.contiguous()  # A few rows multiply faster by this layout.
        for gate, next_output, next_cell in zip(*parts, strict=True):
            gate.add_(output[: len(gate)].to(cast_weight.dtype) @ transposed)
            in_gate, forget, candidate, out_gate = gate.chunk(4, 1)
            kept = torch.mul(forget.sigmoid_(), cell[: len(gate)], out=next_cell)
            cell = kept.addcmul_(in_gate.sigmoid_(), candidate.tanh_())
            output = torch.mul(out_gate.sigmoid_(), cell.tanh(), out=next_output)
        ctx.sizes = sizes
        ctx.save_for_backward(gates, cast_weight, outputs, cells, *first)
        return outputs, cells

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        gates, weight, outputs, cells, first_output, first_cell = ctx.saved_tensors
        sizes = ctx.sizes
        d_hidden, d_cell_state = torch.zeros_like(first_output), torch.zeros_like(first_cell)
        d_gates = torch.empty_like(gates, dtype=weight.dtype)
        previous_cells = _previous_rows(first_cell, cells, sizes)
        parts = [tensor.split(sizes) for tensor in (gates, d_gates, cells, *gradients)]
        for step in reversed(range(len(sizes))):
            gate, d_gate, cell, from_output, from_cell = (part[step] for part in parts)
            in_gate, forget, candidate, out_gate = gate.chunk(4, 1)
            tanh_cell = cell.tanh()
            d_output = d_hidden[: len(gate)] + from_output
            d_cell = d_cell_state[: len(gate)].add_(from_cell)
            d_cell.add_(torch.ops.aten.tanh_backward(d_output * out_gate, tanh_cell))
            through_gates = [
                torch.ops.aten.sigmoid_backward(d_cell * candidate, in_gate),
                torch.ops.aten.sigmoid_backward(d_cell * previous_cells[step], forget),
                torch.ops.aten.tanh_backward(d_cell * in_gate, candidate),
                torch.ops.aten.sigmoid_backward(d_output * tanh_cell, out_gate),
            ]
            d_hidden[: len(gate)] = d_gate.copy_(torch.cat(through_gates, 1)) @ weight
            d_cell.mul_(forget)
        previous = torch.cat(_previous_rows(first_output, outputs, sizes)).to(weight.dtype)
        return d_gates, d_gates.T @ previous, d_hidden, d_cell_state, None


def _previous_rows(first: Tensor, sequence: Tensor, sizes: list[int]) -> list[Tensor]:
    """For each step, return the rows that its sequences had in the step before."""
    earlier = (first, *sequence.split(sizes)[:-1])
    return [rows[:size] for rows, size in zip(earlier, sizes, strict=True)]
