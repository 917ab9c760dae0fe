"""An LSTM over packed sequences.

On a CPU torch's own packed LSTM accumulates the weights' gradient anew at every step. Here the
steps do only what must be done in turn, and the rest is one large product.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

from modeling.text.batches import PackedTokens

LstmState = tuple[Tensor, Tensor]  # The output and the memory, each [B, H].


def run_lstm(
    lstm: nn.LSTM, inputs: Tensor, layout: PackedTokens, state: LstmState
) -> tuple[Tensor, LstmState]:
    """[N, inputs] -> the outputs, [N, H], and each sequence's final state."""
    if inputs.device.type != "cpu":
        return run_torch_lstm(lstm, inputs, layout, state)
    input_weight, state_weight, input_bias, state_bias = lstm.parameters()
    gates = functional.linear(inputs, input_weight, input_bias + state_bias)
    first = (part[layout.order] for part in state)
    outputs, memories = _Steps.apply(gates, state_weight, *first, layout.sizes)
    return outputs, (outputs[layout.last], memories[layout.last])


def run_torch_lstm(
    lstm: nn.LSTM, inputs: Tensor, layout: PackedTokens, state: LstmState
) -> tuple[Tensor, LstmState]:
    packed = PackedSequence(inputs, torch.tensor(layout.sizes), layout.order)
    # Autocast may run cuDNN's LSTM in float16, whose gradients underflow without a loss scaler.
    with torch.autocast(inputs.device.type, enabled=False):
        outputs, (output, memory) = lstm(packed, (state[0][None], state[1][None]))
    return outputs.data, (output[0], memory[0])


def step_lstm(lstm: nn.LSTM, inputs: Tensor, state: LstmState) -> LstmState:
    output, memory = torch.lstm_cell(inputs, state, *lstm.parameters())
    return output, memory


class _Steps(torch.autograd.Function):
    """Products have the type of the given gates, which autocast may narrow. States never do."""

    @staticmethod
    def forward(
        ctx: Any, gates: Tensor, weight: Tensor, output: Tensor, memory: Tensor, sizes: list[int]
    ) -> LstmState:
        width = weight.shape[1]
        first, narrow = (output, memory), weight.to(gates.dtype)
        gates = gates.to(weight.dtype, copy=ctx.needs_input_grad[0])  # They are overwritten.
        outputs, memories = (gates.new_empty(len(gates), width) for _ in range(2))
        parts = (whole.split(sizes) for whole in (gates, outputs, memories))
        across = narrow.T.contiguous()  # A few rows multiply faster by this layout.
        for gate, next_output, next_memory in zip(*parts, strict=True):
            gate.add_(output[: len(gate)].to(narrow.dtype) @ across)
            write, keep, new, show = gate.chunk(4, 1)
            kept = torch.mul(keep.sigmoid_(), memory[: len(gate)], out=next_memory)
            memory = kept.addcmul_(write.sigmoid_(), new.tanh_())
            output = torch.mul(show.sigmoid_(), memory.tanh(), out=next_output)
        ctx.sizes = sizes
        ctx.save_for_backward(gates, narrow, outputs, memories, *first)
        return outputs, memories

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        gates, weight, outputs, memories, first_output, first_memory = ctx.saved_tensors
        sizes = ctx.sizes
        to_output, to_memory = torch.zeros_like(first_output), torch.zeros_like(first_memory)
        to_gates = torch.empty_like(gates, dtype=weight.dtype)
        memories_before = _before(first_memory, memories, sizes)
        parts = [whole.split(sizes) for whole in (gates, to_gates, memories, *gradients)]
        for step in reversed(range(len(sizes))):
            gate, to_gate, memory, from_output, from_memory = (part[step] for part in parts)
            write, keep, new, show = gate.chunk(4, 1)
            shown = memory.tanh()
            d_output = to_output[: len(gate)] + from_output
            d_memory = to_memory[: len(gate)].add_(from_memory)
            d_memory.add_(torch.ops.aten.tanh_backward(d_output * show, shown))
            through_gates = [
                torch.ops.aten.sigmoid_backward(d_memory * new, write),
                torch.ops.aten.sigmoid_backward(d_memory * memories_before[step], keep),
                torch.ops.aten.tanh_backward(d_memory * write, new),
                torch.ops.aten.sigmoid_backward(d_output * shown, show),
            ]
            to_output[: len(gate)] = to_gate.copy_(torch.cat(through_gates, 1)) @ weight
            d_memory.mul_(keep)
        to_weight = to_gates.T @ torch.cat(_before(first_output, outputs, sizes)).to(weight.dtype)
        return to_gates, to_weight, to_output, to_memory, None


def _before(first: Tensor, packed: Tensor, sizes: list[int]) -> list[Tensor]:
    """For each step, the rows that its sequences had in the step before."""
    earlier = (first, *packed.split(sizes)[:-1])
    return [rows[:size] for rows, size in zip(earlier, sizes, strict=True)]
