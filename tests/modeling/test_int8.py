import pytest
import torch
from torch import nn

from modeling.encoders.int8 import Int8Linear, quantise

CPU = torch.device("cpu")


def quantised(layer):
    model = nn.Sequential(nn.Sequential(layer))
    quantise(model, CPU)
    return model[0][0]


@pytest.mark.parametrize("bias", [True, False])
def test_the_kernel_equals_the_plain_form_and_comes_close_to_floats(bias):
    torch.manual_seed(0)
    layer, inputs = nn.Linear(96, 40, bias), torch.randn(3, 5, 96)
    inputs[0, 0] = 0
    found = quantised(layer)(inputs)
    torch.testing.assert_close(found, Int8Linear(layer, use_kernel=False)(inputs))
    torch.testing.assert_close(found, layer(inputs).detach(), atol=0.03, rtol=0)


def test_the_largest_products_do_not_overflow():
    layer = nn.Linear(64, 2, bias=False)
    layer.weight.data[0], layer.weight.data[1] = 1, -1
    torch.testing.assert_close(quantised(layer)(torch.ones(1, 64)), torch.tensor([[64.0, -64.0]]))


@pytest.mark.parametrize("outlier", [-50.0, 50.0])
def test_an_outlier_on_one_side_leaves_the_other_inputs_all_the_steps(outlier):
    layer = nn.Linear(64, 64, bias=False)
    layer.weight.data = torch.eye(64)
    inputs = torch.rand(20, 64, generator=torch.Generator().manual_seed(0)) - 0.5
    inputs[:, 0] = outlier
    half_a_step = 50.5 / 254 / 2
    torch.testing.assert_close(quantised(layer)(inputs), inputs, atol=half_a_step + 1e-4, rtol=0)


def test_a_token_is_rounded_alike_beside_any_other():
    torch.manual_seed(0)
    layer, inputs = quantised(nn.Linear(32, 8)), torch.randn(2, 32) * torch.tensor([[1], [1000]])
    torch.testing.assert_close(layer(inputs)[:1], layer(inputs[:1]))
