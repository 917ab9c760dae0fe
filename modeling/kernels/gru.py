"""A GRU over packed sequences, from a state of zeros.

A card runs cuDNN's. On a CPU the steps do only what must be done in turn, and the rest is a few
large products.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

from modeling.text.batches import PackedTokens


def run_gru(
    gru: nn.GRU, inputs: Tensor, layout: PackedTokens, given: Tensor | None = None
) -> Tensor:
    """[N, inputs] -> [N, H]. A sequence's row of `given` is appended to each of its inputs."""
    if inputs.device.type != "cpu":
        return run_torch_gru(gru, inputs, layout, given)
    input_weight, state_weight, input_bias, state_bias = gru.parameters()
    if given is None:
        gates = functional.linear(inputs, input_weight, input_bias)
    else:  # It is the same at every step, so it is multiplied once.
        for_inputs, for_given = input_weight.split([inputs.shape[1], given.shape[1]], 1)
        constant = functional.linear(given, for_given, input_bias).index_select(0, layout.rows)
        gates = constant.addmm(inputs, for_inputs.T)
    gates = gates.to(state_weight.dtype)  # Under autocast too, the state keeps its precision.
    outputs: Tensor = _Steps.apply(gates, state_weight, state_bias, layout.sizes)
    return outputs


def run_torch_gru(
    gru: nn.GRU, inputs: Tensor, layout: PackedTokens, given: Tensor | None = None
) -> Tensor:
    if given is not None:
        inputs = torch.cat([inputs, given.index_select(0, layout.rows)], 1)
    # Autocast may run cuDNN in float16, whose gradients underflow without a loss scaler.
    with torch.autocast(inputs.device.type, enabled=False):
        outputs: Tensor = gru(PackedSequence(inputs, torch.tensor(layout.sizes)))[0].data
    return outputs


class _Steps(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, weight: Tensor, bias: Tensor, sizes: list[int]) -> Tensor:
        width = weight.shape[1]
        gates, recalled = gates.clone(), bias.repeat(len(gates), 1)
        outputs, state = gates.new_empty(len(gates), width), gates.new_zeros(sizes[0], width)
        parts = (whole.split(sizes) for whole in (gates, recalled, outputs))
        for step, (gate, recall, output) in enumerate(zip(*parts, strict=True)):
            state = state[: len(gate)]
            if step:
                recall.addmm_(state, weight.T)
            reset, keep = gate[:, :-width].add_(recall[:, :-width]).sigmoid_().chunk(2, 1)
            new = gate[:, -width:].addcmul_(reset, recall[:, -width:]).tanh_()
            state = torch.lerp(new, state, keep, out=output)
        ctx.sizes = sizes
        ctx.save_for_backward(gates, recalled[:, -width:], outputs, weight)
        return outputs

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        gates, recalled, outputs, weight = ctx.saved_tensors
        sizes, (reset, keep, new) = ctx.sizes, gates.chunk(3, 1)
        earlier = (rows[:size] for rows, size in zip(outputs.split(sizes), sizes[1:], strict=False))
        before = torch.cat([torch.zeros_like(outputs[: sizes[0]]), *earlier])
        # How an output moves with what its gates were given does not depend on later steps.
        through_new = torch.ops.aten.tanh_backward(1 - keep, new)
        slopes = [
            torch.ops.aten.sigmoid_backward(through_new * recalled, reset),
            torch.ops.aten.sigmoid_backward(before - new, keep),
            through_new * reset,
        ]
        to_recalled, to_outputs = torch.stack(slopes, 1), gradients[0].clone()
        to_recall, to_output, kept = (one.split(sizes) for one in (to_recalled, to_outputs, keep))
        for step in reversed(range(len(sizes))):
            to_recall[step].mul_(to_output[step][:, None])
            if step:
                to_state = to_output[step - 1][: sizes[step]].addcmul_(to_output[step], kept[step])
                to_state.addmm_(to_recall[step].flatten(1), weight)
        flat = to_recalled.flatten(1)
        to_weight, to_bias = flat[sizes[0] :].T @ before[sizes[0] :], flat.sum(0)
        torch.mul(through_new, to_outputs, out=to_recalled[:, 2])  # The one gate that differs.
        return flat, to_weight, to_bias, None
