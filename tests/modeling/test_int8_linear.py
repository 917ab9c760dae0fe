import pytest
import torch
from torch import nn
from transformers import T5Config, T5EncoderModel

from modeling.kernels import quantize_linear_layers
from modeling.kernels.int8_linear import OUTLIERS, Int8Linear

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def quantised(layer, seen):
    model = nn.Sequential(nn.Sequential(layer))
    quantize_linear_layers(model, CPU, lambda _: model(seen))
    return model[0][0]


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("width", [1, 96])
def test_the_kernel_equals_the_plain_form_and_comes_close_to_floats(bias, width):
    layer, seen, inputs = nn.Linear(width, 40, bias), *torch.randn(2, 15, width)
    inputs[0] = 0
    inputs = inputs.view(3, 5, width)
    found = quantised(layer, seen)(inputs)
    torch.testing.assert_close(found, Int8Linear(layer, seen, use_kernel=False)(inputs))
    torch.testing.assert_close(found, layer(inputs).detach(), atol=0.03, rtol=0)


def test_the_largest_products_do_not_overflow():
    layer, seen = nn.Linear(64, 200, bias=False), torch.randn(9, 64)
    layer.weight.data[0], layer.weight.data[1] = 1, -1
    layer.weight.data[2] = torch.tensor([1, -1]).repeat(32)
    layer.weight.data[3] = torch.tensor([1, 0, 1, 0]).repeat(16)
    inputs = torch.vstack([torch.ones(64), torch.rand(30, 64).round()]) - 0.001
    plain = Int8Linear(layer, seen, use_kernel=False)
    torch.testing.assert_close(quantised(layer, seen)(inputs), plain(inputs))
    assert plain.quantized.abs().max() == 127


@pytest.mark.parametrize("outlier", [-50.0, 50.0])
def test_an_outlier_leaves_the_other_inputs_all_the_steps(outlier):
    layer = nn.Linear(64, 64, bias=False)
    layer.weight.data = torch.eye(64)
    seen, inputs = torch.rand(2, 20, 64) - 0.5
    seen[:, :OUTLIERS] = 1
    inputs[:, -1] = outlier
    unforeseen = (quantised(layer, seen)(inputs) - inputs).abs().max()
    seen[3, -1] = outlier
    foreseen = (quantised(layer, seen)(inputs) - inputs).abs().max()
    half_a_step = 1 / 254 / 2 + 1e-5
    assert foreseen < half_a_step < unforeseen < 50.5 * half_a_step


def test_a_token_is_rounded_alike_beside_any_other():
    layer = quantised(nn.Linear(32, 8), torch.randn(9, 32))
    inputs = torch.randn(2, 32) * torch.tensor([[1], [1000]])
    torch.testing.assert_close(layer(inputs)[:1], layer(inputs[:1]))


def test_a_layer_that_the_probe_does_not_reach_stays_exact():
    model = nn.Sequential(nn.Linear(32, 8), nn.Linear(8, 8))
    quantize_linear_layers(model, CPU, lambda _: model[0](torch.randn(9, 32)))
    assert [type(layer) for layer in model] == [Int8Linear, nn.Linear]


@torch.no_grad()
def test_a_model_that_looks_at_its_layers_weights_still_runs():
    config = T5Config(vocab_size=20, d_model=32, d_kv=8, d_ff=64, num_layers=1, num_heads=2)
    model, tokens = T5EncoderModel(config).eval(), torch.randint(20, (2, 6))
    exact = model(tokens).last_hidden_state
    quantize_linear_layers(model, CPU, lambda _: model(tokens))
    assert 0 < (model(tokens).last_hidden_state - exact).abs().max() < 0.1
