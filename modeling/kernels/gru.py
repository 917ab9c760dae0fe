"""A GRU over packed sequences, from a state of zeros.

A GPU runs cuDNN's. On a CPU only the recurrence goes step by step, and the rest is a few large
matrix products.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

from modeling.text.batches import PackedTokens


def run_gru(
    gru: nn.GRU, inputs: Tensor, packed: PackedTokens, condition: Tensor | None = None
) -> Tensor:
    """Map [N, inputs] to [N, H]. Each input is extended by its sequence's row of `condition`."""
    if inputs.device.type != "cpu":
        return run_torch_gru(gru, inputs, packed, condition)
    input_weight, state_weight, input_bias, state_bias = gru.parameters()
    if condition is None:
        gates = functional.linear(inputs, input_weight, input_bias)
    else:  # It is the same at every step, so it is multiplied once.
        for_inputs, for_condition = input_weight.split([inputs.shape[1], condition.shape[1]], 1)
        constant = functional.linear(condition, for_condition, input_bias)
        gates = constant.index_select(0, packed.rows).addmm(inputs, for_inputs.T)
    gates = gates.to(state_weight.dtype)  # Under autocast too, the state keeps its precision.
    outputs: Tensor = _GruSteps.apply(gates, state_weight, state_bias, packed.sizes)
    return outputs


def run_torch_gru(
    gru: nn.GRU, inputs: Tensor, packed: PackedTokens, condition: Tensor | None = None
) -> Tensor:
    if condition is not None:
        inputs = torch.cat([inputs, condition.index_select(0, packed.rows)], 1)
    # Autocast may run cuDNN in float16, whose gradients underflow without a loss scaler.
    with torch.autocast(inputs.device.type, enabled=False):
        outputs: Tensor = gru(PackedSequence(inputs, torch.tensor(packed.sizes)))[0].data
    return outputs


class _GruSteps(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, weight: Tensor, bias: Tensor, sizes: list[int]) -> Tensor:
        width = weight.shape[1]
        gates, hidden_gates = gates.clone(), bias.repeat(len(gates), 1)
        outputs, state = gates.new_empty(len(gates), width), gates.new_zeros(sizes[0], width)
        parts = (tensor.split(sizes) for tensor in (gates, hidden_gates, outputs))
        for step, (gate, hidden_gate, output) in enumerate(zip(*parts, strict=True)):
            state = state[: len(gate)]
            if step:
                hidden_gate.addmm_(state, weight.T)
            reset, update = gate[:, :-width].add_(hidden_gate[:, :-width]).sigmoid_().chunk(2, 1)
            new = gate[:, -width:].addcmul_(reset, hidden_gate[:, -width:]).tanh_()
            state = torch.lerp(new, state, update, out=output)
        ctx.sizes = sizes
        ctx.save_for_backward(gates, hidden_gates[:, -width:], outputs, weight)
        return outputs

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        gates, hidden_gates, outputs, weight = ctx.saved_tensors
        sizes, (reset, update, new) = ctx.sizes, gates.chunk(3, 1)
        earlier = (rows[:size] for rows, size in zip(outputs.split(sizes), sizes[1:], strict=False))
        previous = torch.cat([torch.zeros_like(outputs[: sizes[0]]), *earlier])
        # An output's derivatives by its gates' inputs do not depend on later steps.
        d_new = torch.ops.aten.tanh_backward(1 - update, new)
        slopes = [
            torch.ops.aten.sigmoid_backward(d_new * hidden_gates, reset),
            torch.ops.aten.sigmoid_backward(previous - new, update),
            d_new * reset,
        ]
        d_hidden_gates, d_outputs = torch.stack(slopes, 1), gradients[0].clone()
        d_hidden, d_output, updates = (t.split(sizes) for t in (d_hidden_gates, d_outputs, update))
        for step in reversed(range(len(sizes))):
            d_hidden[step].mul_(d_output[step][:, None])
            if step:
                d_state = d_output[step - 1][: sizes[step]].addcmul_(d_output[step], updates[step])
                d_state.addmm_(d_hidden[step].flatten(1), weight)
        flat = d_hidden_gates.flatten(1)
        d_weight, d_bias = flat[sizes[0] :].T @ previous[sizes[0] :], flat.sum(0)
        torch.mul(d_new, d_outputs, out=d_hidden_gates[:, 2])  # The one gate that differs.
        return flat, d_weight, d_bias, None
