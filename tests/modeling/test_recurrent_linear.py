import pytest
import torch
from torch import nn

from modeling.kernels import recurrent_linear


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-5), (True, 0.05)])
def test_gradients_are_autograds_own_in_each_precision_and_add_up_over_passes(bfloat16, tolerance):
    def gradients(wrap):
        torch.manual_seed(0)
        layer, start = nn.Linear(5, 5), torch.randn(3, 1, 5, requires_grad=True)
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            apply = wrap(layer)
            apply(start)  # A use that the loss does not depend on.
            loss = apply(apply(start).tanh() + torch.randn(3, 2, 5)).float().square().mean()
        loss.backward(retain_graph=True)
        loss.backward()
        return layer.weight.grad, layer.bias.grad, start.grad

    plain = gradients(lambda layer: layer)
    torch.testing.assert_close(
        gradients(recurrent_linear), plain, rtol=tolerance, atol=tolerance / 10
    )


@pytest.mark.parametrize("frozen", [["weight"], ["bias"], ["weight", "bias"]])
def test_frozen_parameters_get_no_gradient_and_the_others_their_own(frozen):
    def gradients(wrap):
        torch.manual_seed(0)
        layer, scale = nn.Linear(5, 5), torch.ones(5, requires_grad=True)
        for name in frozen:
            getattr(layer, name).requires_grad_(False)
        apply = wrap(layer)
        apply(apply(torch.randn(3, 5)) * scale).sum().backward()
        return layer.weight.grad, layer.bias.grad, scale.grad

    torch.testing.assert_close(gradients(recurrent_linear), gradients(lambda layer: layer))
